"""The pointer-generator (See et al. 2017): a mixture of generating and of copying from the source.

    P(w) = (1 - p_copy) P_vocab(w) + p_copy * (the attention on the source positions of w)

Copying can produce out-of-vocabulary (OOV) tokens, which have ids in the extended vocabulary.
"""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from zhaiyao.models.encoded import LOG_ZERO


def mixture_log_prob(
    vocab_log_prob: Tensor,
    attention_logits: Tensor,
    copy_logit: Tensor,
    sources: Tensor,
    targets: Tensor,
    is_oov: Tensor,
) -> Tensor:
    """Return log P(target) [N] at N positions, without computing the whole distribution.

    Args:
        vocab_log_prob: [N] log P_vocab of the target, or of UNK where the target is OOV. UNK counts
            only for a target that cannot be copied either.
        attention_logits: [N, S] the attention scores before the softmax.
        copy_logit: [N] the logit of p_copy.
        sources: [N, S] the source ids of each position's row.
        targets: [N] the target ids.
        is_oov: [N] whether the target is outside the output vocabulary.
    """
    matches = sources == targets[:, None]
    copied = attention_logits.log_softmax(-1).masked_fill(~matches, LOG_ZERO).logsumexp(-1)
    generated = vocab_log_prob.masked_fill(is_oov & matches.any(-1), LOG_ZERO)
    return torch.logaddexp(copied + logsigmoid(copy_logit), generated + logsigmoid(-copy_logit))


def mixture_probs(
    vocab_logits: Tensor, attention_logits: Tensor, copy_logit: Tensor, sources: Tensor, size: int
) -> Tensor:
    """Return P(w) [B, K, size] over an extended vocabulary of `size` ids.

    Args:
        vocab_logits: [B, K, V] over the output vocabulary.
        attention_logits: [B, K, S] the attention scores before the softmax.
        copy_logit: [B, K, 1] the logit of p_copy.
        sources: [B, 1, S] the source ids.
    """
    generated = vocab_logits.softmax(-1).mul_(torch.sigmoid(-copy_logit))
    copied = attention_logits.softmax(-1).mul_(torch.sigmoid(copy_logit))
    mixed = pad(generated, (0, size - generated.shape[-1]))
    return mixed.scatter_add_(-1, sources.expand_as(copied), copied.to(mixed.dtype))
