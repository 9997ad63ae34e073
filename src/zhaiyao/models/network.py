"""The network of every preset: embeddings, an encoder, a decoder and an output layer.

The names of submodules and parameters, here and in the parts, are the keys of saved weights.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from zhaiyao.config.settings import Settings
from zhaiyao.contract import FEATURE_SHIFT, PAD, UNK, Batch, Loss, Step, map_arrays
from zhaiyao.models.copying import mixture_log_prob, mixture_probs
from zhaiyao.models.decoder import Decoder, DecoderMemory, DecoderOutput, DecoderState
from zhaiyao.models.devices import to_device
from zhaiyao.models.embedding import Embedded, Embedding, TagEmbedding
from zhaiyao.models.encoded import Encoded
from zhaiyao.models.hf.encoder import PretrainedEncoder
from zhaiyao.models.matches import NUM_REPEAT_TAGS, repeat_tags
from zhaiyao.models.output import Output
from zhaiyao.models.recurrent import RecurrentEncoder
from zhaiyao.models.transformer import TransformerEncoder
from zhaiyao.text.tokenization.pretrained import Pretrained
from zhaiyao.text.words import NUM_WORD_TAGS

_UNIFORM_BOUND = 0.08  # as in Sutskever et al. 2014


class Seq2Seq(nn.Module):
    """Implements `contract.Network`. A language model is the same network without an encoder.

    Args:
        source_size: the size of the source vocabulary.
        target_size: the size of the target vocabulary.
        output_size: how many of its first ids the output layer scores. The others are only copied.
        pretrained: an encoder such as BERT, whose vectors are added to the source embeddings.
    """

    def __init__(
        self,
        settings: Settings,
        source_size: int,
        target_size: int,
        output_size: int,
        pretrained: Pretrained | None = None,
    ) -> None:
        super().__init__()
        self._settings = model = settings.model
        self._target_size, self._has_source = target_size, settings.task.is_seq2seq
        num_tags = NUM_REPEAT_TAGS if model.match_cues else 0
        self.embedding = Embedding(
            model,
            target_size,
            tied=model.tie != "none",
            num_tags=num_tags if model.tie == "all" else 0,
        )
        if self._has_source and model.tie != "all":
            self.source_embedding = Embedding(model, source_size, tied=False, num_tags=num_tags)
        if self._has_source:
            self.encoder = RecurrentEncoder(model) if model.recurrent else TransformerEncoder(model)
        self.decoder = Decoder(model, self._has_source)
        self.output = Output(model, self.decoder.feature_size, output_size)
        self._init_weights()
        self.word_tags = TagEmbedding(NUM_WORD_TAGS, model.embedding) if model.word_tags else None
        self.reader = PretrainedEncoder(model, pretrained) if pretrained else None

    @property
    def embeddings(self) -> tuple[Embedding, Embedding]:
        """The source's embedding and the target's, which may be the same module."""
        return getattr(self, "source_embedding", self.embedding), self.embedding

    def start(self, sources: Tensor) -> tuple[DecoderMemory, DecoderState]:
        if not self._has_source:
            empty = self.embedding.tokens.new_zeros(sources.size(0), 0, 0)
            return self.decoder.start(sources, Encoded(empty, empty))
        if self._settings.has_source_features:
            features, sources = sources >> FEATURE_SHIFT, sources & ((1 << FEATURE_SHIFT) - 1)
        tags = repeat_tags(sources) if self._settings.match_cues else None
        mask = sources != PAD
        embedded = self.embeddings[0](sources, tags)
        if self.reader:
            embedded = Embedded.from_vectors(embedded.vectors() + self.reader(features, mask))
        if self.word_tags:
            embedded = self.word_tags(embedded, features)
        return self.decoder.start(sources, self.encoder(embedded, mask))

    def loss(
        self, batch: Batch, state: DecoderState | None = None, teacher_forcing: float = 1
    ) -> Loss:
        device = self.embedding.tokens.device
        sources, inputs, targets = (to_device(ids, device) for ids in batch[:3])
        memory, initial_state = self.start(sources)
        # A carried state is detached: truncated backpropagation through time.
        state = map_arrays(Tensor.detach, state) if batch.continues else initial_state
        if teacher_forcing < 1:
            inputs = self._scheduled_sampling(memory, state, inputs, teacher_forcing)
        mask = batch.targets != PAD  # in NumPy, so that nothing synchronizes with a GPU
        # At each position, the rows up to the last one that has a target there or later.
        last_rows = (mask * np.arange(1, len(mask) + 1)[:, None]).max(0).clip(1)
        batch_sizes = np.maximum.accumulate(last_rows[::-1])[::-1].tolist()
        decoded, state = self._decode(memory, state, inputs[:, None], batch_sizes)

        # The output layer is the most expensive part, so it runs only on the N real tokens.
        positions = to_device(np.flatnonzero(mask), device)
        decoded = map_arrays(lambda field: field.flatten(0, 2).index_select(0, positions), decoded)
        labels = targets.flatten()[positions]
        is_oov = labels >= len(self.output.bias)
        log_prob, scores = self.output.log_prob(
            decoded.features, self.embedding.tokens, labels.masked_fill(is_oov, UNK)
        )
        if decoded.copy_logit is not None:
            log_prob = mixture_log_prob(
                log_prob,
                decoded.attention_logits.to(log_prob),
                decoded.copy_logit.to(log_prob),
                sources=memory.sources[positions // targets.shape[1]],
                targets=labels,
                is_oov=is_oov,
            )
        total, correct = -log_prob.sum(), positions.new_zeros(())
        if self.training and decoded.coverage_loss is not None:
            total = total + self._settings.coverage_loss * decoded.coverage_loss.sum()
        if not (self.training or self._has_source):
            correct = ((scores.max(-1).indices == labels) & (labels != UNK)).sum()
        return Loss(total, int(mask.sum()), correct, state)

    def step(self, memory: DecoderMemory, state: DecoderState, tokens: Tensor) -> Step:
        decoded, state = self._decode(memory, state, tokens[..., None])
        features, attention_logits, copy_logit, _ = map_arrays(lambda x: x[:, :, 0], decoded)
        logits = self.output.logits(features, self.embedding.tokens)
        attention = None if attention_logits is None else attention_logits.softmax(-1)
        if copy_logit is None:
            return Step(logits.softmax(-1), state, attention, copy_share=None)
        probs = mixture_probs(
            logits,
            attention_logits,
            sources=memory.sources[:, None],
            copy_logit=copy_logit[..., None],
            size=self._target_size + memory.sources.shape[1],
        )
        return Step(probs, state, attention, copy_share=copy_logit.sigmoid())

    @torch.no_grad()
    def _scheduled_sampling(
        self, memory: DecoderMemory, state: DecoderState, inputs: Tensor, teacher_forcing: float
    ) -> Tensor:
        """Return inputs [B, T] for scheduled sampling (Bengio et al. 2015).

        Each input is kept with probability `teacher_forcing`, or else replaced by the network's
        greedy prediction. No gradient passes through a prediction, so the result can be used with
        plain teacher forcing.
        """
        keep = torch.rand(inputs.shape, device=inputs.device) < teacher_forcing
        tokens = list(inputs.split(1, dim=1))
        for t in range(1, len(tokens)):
            probs, state, *_ = self.step(memory, state, tokens[t - 1])
            tokens[t] = torch.where(keep[:, t, None], tokens[t], probs.max(-1).indices)
        return torch.cat(tokens, dim=1)

    def _decode(
        self,
        memory: DecoderMemory,
        state: DecoderState,
        tokens: Tensor,
        batch_sizes: Sequence[int] = (),
    ) -> tuple[DecoderOutput, DecoderState]:
        """Embed tokens [B, K, T], and run `Decoder.forward` on them."""
        inputs = self.embedding(tokens.flatten(0, 1)).vectors().unflatten(0, tokens.shape[:2])
        return self.decoder.forward(memory, state, tokens, inputs, batch_sizes)

    def _init_weights(self) -> None:
        """Apply the `init` setting. Its default keeps each module's own initialization."""
        init = self._settings.init
        for module in self.modules():
            for weight in module.parameters(recurse=False):
                if init == "uniform" and not isinstance(module, nn.LayerNorm):
                    nn.init.uniform_(weight, -_UNIFORM_BOUND, _UNIFORM_BOUND)
                elif init == "xavier" and weight.ndim > 1 and not isinstance(module, Embedding):
                    nn.init.xavier_uniform_(weight)
