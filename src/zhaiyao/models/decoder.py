"""The decoder: a recurrent or Transformer stack, with attention, input feeding and a copy gate.

One decoding step and teacher forcing on a whole target run the same code, on inputs [B, K, T, E].
All positions run in parallel, unless one depends on the attention of the step before it, as with
input feeding (Luong et al. 2015) or coverage (See et al. 2017).
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn

from zhaiyao.config.settings import ModelSettings
from zhaiyao.contract import map_arrays
from zhaiyao.models.attention import Attention, AttentionMemory
from zhaiyao.models.encoded import Encoded
from zhaiyao.models.kernels.dropout import Dropout
from zhaiyao.models.kernels.products import pad_rows
from zhaiyao.models.matches import NUM_CUES, Matches, copy_cues, no_matches
from zhaiyao.models.recurrent import RecurrentStack
from zhaiyao.models.transformer import TransformerStack


class DecoderMemory(NamedTuple):
    """The `contract.Memory` of `Seq2Seq`."""

    sources: Tensor  # [B, S], token ids
    stack: Any  # the stack's own memory, such as a Transformer's cross-attention keys and values
    attention: AttentionMemory | None


class DecoderState(NamedTuple):
    """The `contract.State` of `Seq2Seq`. What the decoder does not use is None."""

    stack: Any  # the recurrent states, or the key-value cache
    fed: Tensor | None  # [B, K, 1, H], for input feeding: it is combined with the next input
    coverage: Tensor | None  # [B, K, 1, S], the sum of the attention weights so far
    matches: Matches | None


class DecoderOutput(NamedTuple):
    """The decoder's output for each of its inputs [B, K, T]. What it does not use is None."""

    features: Tensor  # [B, K, T, H], the input of the output layer
    attention_logits: Tensor | None = None  # [B, K, T, S]
    copy_logit: Tensor | None = None  # [B, K, T], the pointer-generator's gate
    coverage_loss: Tensor | None = None  # [B, K, T], the sum of min(attention, coverage)


class Decoder(nn.Module):
    """Turns embedded target tokens into features of size `feature_size`.

    The context vector reaches each prediction by one of two routes. It can be computed from the
    previous state and fed into this step's input (Bahdanau et al. 2015). Otherwise it is combined
    with the stack's output, and input feeding passes those features on (Luong et al. 2015).
    With no attention, what is fed is the encoder's final state (Cho et al. 2014).
    """

    def __init__(self, settings: ModelSettings, has_source: bool) -> None:
        super().__init__()
        self._settings = settings
        self._feed = settings.feed if settings.recurrent else "none"
        attends, feeds = settings.attends, self._feed != "none"
        self._queries_previous = attends and settings.recurrent and settings.query == "previous"
        self._context_in_input = self._queries_previous and feeds  # Bahdanau's route
        self._context_in_output = attends and not self._context_in_input  # Luong's route
        self._stepwise = settings.coverage or (attends and feeds)

        context_size, output_size = settings.encoded_size, settings.decoded_size
        input_size, tied = settings.embedding, settings.tie != "none"
        self.feature_size = input_size if tied else output_size
        feed_size = self.feature_size if self._context_in_output else context_size
        if self._feed == "add":
            self.fit_fed = (
                nn.Identity() if feed_size == input_size else nn.Linear(feed_size, input_size)
            )
        elif self._feed == "concat":
            input_size += feed_size
        self.stack = (
            RecurrentStack(settings, input_size, has_source)
            if settings.recurrent
            else TransformerStack(settings, has_source)
        )
        if attends:
            self.attention = Attention(settings)
        if settings.copying:
            num_cues = NUM_CUES if settings.match_cues else 0
            self.gate = nn.Linear(output_size + context_size + num_cues, 1)
        if self._context_in_output:
            self.combine = nn.Sequential(
                nn.Linear(output_size + context_size, self.feature_size),
                nn.Identity() if tied else nn.Tanh(),
                Dropout(max(settings.dropout_at("outputs"), settings.dropout_at("attention"))),
            )
        elif tied and settings.recurrent:
            self.combine = nn.Sequential(nn.Linear(output_size, self.feature_size))
        else:
            self.combine = nn.Sequential()

    def start(self, sources: Tensor, encoded: Encoded) -> tuple[DecoderMemory, DecoderState]:
        """Return the memory and the initial state for source ids [B, S] and their encoding."""
        settings, feed = self._settings, None
        if self._feed != "none" and not settings.attends:
            feed = encoded.finals[-1].hidden[:, None, None]
        elif self._feed != "none" and self._context_in_output:
            feed = encoded.states.new_zeros(sources.size(0), 1, 1, self.feature_size)
        coverage = torch.zeros_like(encoded.padding[:, None, None]) if settings.coverage else None
        matches = no_matches(sources) if settings.match_cues else None
        attention = self.attention.start(encoded) if settings.attends else None
        stack_memory, stack_state = self.stack.start(encoded)
        return (
            DecoderMemory(sources, stack_memory, attention),
            DecoderState(stack_state, feed, coverage, matches),
        )

    def forward(
        self,
        memory: DecoderMemory,
        state: DecoderState,
        tokens: Tensor,
        inputs: Tensor,
        batch_sizes: Sequence[int],
    ) -> tuple[DecoderOutput, DecoderState]:
        """Return the outputs for tokens [B, K, T] with embeddings [B, K, T, E], and the new state.

        `batch_sizes` is empty for a decoding step. For a whole target it says how many leading rows
        are still needed at each position, as in a `PackedSequence`. The other rows may get zeros as
        outputs, and be dropped from the state.
        """
        cues = None
        if state.matches:
            cues, matches = copy_cues(memory.sources, tokens, state.matches)
            cues, state = cues.to(inputs.dtype), state._replace(matches=matches)
        if not batch_sizes or not self._stepwise:
            return self._forward_parallel(memory, state, inputs, cues)

        if isinstance(self.stack, RecurrentStack):
            memory = memory._replace(stack=self.stack.shared_weights())
        outputs = []
        for t, (step_inputs, rows) in enumerate(zip(inputs.split(1, 2), batch_sizes, strict=True)):
            if rows < len(memory.sources):
                memory, state = map_arrays(itemgetter(slice(rows)), (memory, state))
            step_cues = None if cues is None else cues[:rows, :, t, None]
            output, state = self._forward_parallel(memory, state, step_inputs[:rows], step_cues)
            outputs.append(map_arrays(lambda tensor: pad_rows(tensor, len(inputs)), output))
        fields = (None if f[0] is None else torch.cat(f, dim=2) for f in zip(*outputs, strict=True))
        return DecoderOutput._make(fields), state

    def _forward_parallel(
        self, memory: DecoderMemory, state: DecoderState, inputs: Tensor, cues: Tensor | None
    ) -> tuple[DecoderOutput, DecoderState]:
        """Run inputs [B, K, T, E] at once. None of them may depend on another's attention."""
        feed, coverage = state.fed, state.coverage
        if self._queries_previous:
            previous = cast(RecurrentStack, self.stack).last_output(state.stack)
        if self._context_in_input:
            attended = self.attention(memory.attention, previous, cues, coverage)
        inputs = self._with_feed(inputs, attended.context if self._context_in_input else feed)
        outputs, stack_state = self.stack(memory.stack, state.stack, inputs)
        if not self._settings.attends:
            return DecoderOutput(self.combine(outputs)), state._replace(stack=stack_state)

        if self._context_in_output:
            queries = (
                torch.cat([previous, outputs[:, :, :-1]], 2) if self._queries_previous else outputs
            )
            attended = self.attention(memory.attention, queries, cues, coverage)
        with_context = torch.cat([outputs, attended.context], dim=-1)
        features = self.combine(with_context if self._context_in_output else outputs)
        copy_logit = coverage_loss = None
        if self._settings.copying:
            # The gate also sees the cues, averaged under the attention weights.
            pooled = [] if cues is None else [(attended.weights[..., None, :] @ cues.mT)[..., 0, :]]
            copy_logit = self.gate(torch.cat([with_context, *pooled], dim=-1))[..., 0]
        if coverage is not None:
            coverage_loss = torch.minimum(attended.weights, coverage).sum(-1)
            coverage = coverage + attended.weights
        return (
            DecoderOutput(features, attended.logits, copy_logit, coverage_loss),
            DecoderState(stack_state, None if feed is None else features, coverage, state.matches),
        )

    def _with_feed(self, inputs: Tensor, feed: Tensor | None) -> Tensor:
        """Input feeding: add or concatenate `feed` [B, K, 1, H] to inputs [B, K, T, E]."""
        if feed is None:
            return inputs
        if self._feed == "add":
            return inputs.add(self.fit_fed(feed))
        return torch.cat([inputs, feed.expand(*inputs.shape[:3], -1)], dim=-1)
