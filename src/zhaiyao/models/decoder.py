"""The decoder: a recurrent or Transformer stack, and how attention, feeding and copying join it.

Decoding a step and scoring a whole target are the same code, on inputs [B, K, T, E]. A target is
read at once, unless an input depends on the attention before it: with input feeding or coverage.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from zhaiyao.config.settings import ModelSettings, Place
from zhaiyao.contract import map_arrays
from zhaiyao.models.attention import Attendable, Attended, Attention
from zhaiyao.models.encoded import Encoded
from zhaiyao.models.kernels.dropout import Dropout
from zhaiyao.models.kernels.products import pad_rows
from zhaiyao.models.matches import CUES, Matches, copy_cues, no_matches
from zhaiyao.models.recurrent import RecurrentStack
from zhaiyao.models.transformer import TransformerStack

_COMBINED: tuple[Place, ...] = "outputs", "attention"


class Memory(NamedTuple):
    sources: Tensor  # [B, S]
    stack: Any  # what the stack itself needs of the source
    attendable: Attendable | None


class State(NamedTuple):
    stack: Any
    fed: Tensor | None  # [B, K, 1, H], joins the next input
    covered: Tensor | None  # [B, K, 1, S], the sum of the attention so far
    matches: Matches | None


class Reading(NamedTuple):
    """What each of the tokens [B, K, T] led to. Parts that the decoder lacks are None."""

    features: Tensor  # [B, K, T, H], for the output layer
    attention: Tensor | None = None  # [B, K, T, S], before the softmax
    gate: Tensor | None = None  # [B, K, T], the logit of copying
    overlap: Tensor | None = None  # [B, K, T], the attention that fell where some had before


class Decoder(nn.Module):
    """Turns embedded tokens into features of size `features`.

    The context reaches a prediction once. Attention from the previous state can feed it to that
    step's input (Bahdanau et al. 2015). Otherwise it joins the stack's output, and what is fed is
    the features of the step before (Luong et al. 2015).
    """

    def __init__(self, settings: ModelSettings, has_source: bool) -> None:
        super().__init__()
        self._settings, attends = settings, settings.attends
        self._feed = settings.feed if settings.recurrent else "none"
        self._looks_back = attends and settings.recurrent and settings.query == "previous"
        self._attends_first = self._looks_back and self._feed != "none"
        self._joins = attends and not self._attends_first
        self._stepwise = settings.coverage or (attends and self._feed != "none")

        encoded, decoded = settings.encoded_size, settings.decoded_size
        embedding, tied = settings.embedding, settings.tie != "none"
        self.features = embedding if tied else decoded
        fed = self.features if self._joins else encoded
        if self._feed == "add":
            self.fit_fed = nn.Identity() if fed == embedding else nn.Linear(fed, embedding)
        self.stack = (
            RecurrentStack(settings, embedding + fed * (self._feed == "concat"), has_source)
            if settings.recurrent
            else TransformerStack(settings, has_source)
        )
        if attends:
            self.attention = Attention(settings)
        if settings.copying:
            self.gate = nn.Linear(decoded + encoded + CUES * settings.match_cues, 1)
        self.combine = nn.Sequential()
        if self._joins or (tied and settings.recurrent):
            self.combine.append(nn.Linear(decoded + encoded * self._joins, self.features))
        if self._joins:
            self.combine.append(nn.Identity() if tied else nn.Tanh())
            self.combine.append(Dropout(max(map(settings.dropout_at, _COMBINED))))

    def start(self, sources: Tensor, encoded: Encoded) -> tuple[Memory, State]:
        """As `Network.start`, once the sources are encoded."""
        settings, fed = self._settings, None
        if self._feed != "none" and not settings.attends:
            fed = encoded.finals[-1].hidden[:, None, None]
        elif self._feed != "none" and self._joins:
            fed = encoded.states.new_zeros(sources.size(0), 1, 1, self.features)
        covered = torch.zeros_like(encoded.padding[:, None, None]) if settings.coverage else None
        matches = no_matches(sources) if settings.match_cues else None
        attendable = self.attention.start(encoded) if settings.attends else None
        memory, state = self.stack.start(encoded)
        return Memory(sources, memory, attendable), State(state, fed, covered, matches)

    def forward(
        self, memory: Memory, state: State, tokens: Tensor, inputs: Tensor, needed: Sequence[int]
    ) -> tuple[Reading, State]:
        """Read tokens [B, K, T], whose vectors are `inputs`.

        A target comes with how many of the first rows are still `needed` at each position. It may
        leave zeros for the others, and drop them from the state.
        """
        cues = None
        if state.matches:
            cues, matches = copy_cues(memory.sources, tokens, state.matches)
            cues, state = cues.to(inputs.dtype), state._replace(matches=matches)
        if not needed or not self._stepwise:
            return self._advance(memory, state, inputs, cues)

        if isinstance(self.stack, RecurrentStack):
            memory = memory._replace(stack=self.stack.for_steps())
        readings, rows = [], len(inputs)
        for t, (single, count) in enumerate(zip(inputs.split(1, dim=2), needed, strict=True)):
            if count < len(memory.sources):
                memory, state = map_arrays(itemgetter(slice(count)), (memory, state))
            cue = None if cues is None else cues[:count, :, t, None]
            reading, state = self._advance(memory, state, single[:count], cue)
            readings.append(map_arrays(lambda part: pad_rows(part, rows), reading))
        parts = zip(*readings, strict=True)
        return Reading._make(None if p[0] is None else torch.cat(p, dim=2) for p in parts), state

    def _advance(
        self, memory: Memory, state: State, inputs: Tensor, cues: Tensor | None
    ) -> tuple[Reading, State]:
        """Read embedded tokens [B, K, T, E], none of which waits for attention from another."""

        def attend(queries: Tensor) -> Attended:
            attended: Attended = self.attention(memory.attendable, queries, cues, state.covered)
            return attended

        fed, covered, gate, overlap = state.fed, state.covered, None, None
        if self._looks_back:
            assert isinstance(self.stack, RecurrentStack)
            before = self.stack.last_output(state.stack)
        if self._attends_first:
            attended = attend(before)
        inputs = self._joined(inputs, attended.context if self._attends_first else fed)
        outputs, after = self.stack(memory.stack, state.stack, inputs)
        if not self._settings.attends:
            return Reading(self.combine(outputs)), state._replace(stack=after)

        if self._joins:
            queries = torch.cat([before, outputs[:, :, :-1]], 2) if self._looks_back else outputs
            attended = attend(queries)
        both = torch.cat([outputs, attended.context], dim=-1)
        features = self.combine(both if self._joins else outputs)
        if self._settings.copying:
            seen = [] if cues is None else [(attended.weights[..., None, :] @ cues.mT)[..., 0, :]]
            gate = self.gate(torch.cat([both, *seen], dim=-1))[..., 0]
        if covered is not None:
            overlap = torch.minimum(attended.weights, covered).sum(-1)
            covered = covered + attended.weights
        state = State(after, None if fed is None else features, covered, state.matches)
        return Reading(features, attended.scores, gate, overlap), state

    def _joined(self, inputs: Tensor, fed: Tensor | None) -> Tensor:
        if fed is None:
            return inputs
        if self._feed == "add":
            return inputs.add(self.fit_fed(fed))
        return torch.cat([inputs, fed.expand(*inputs.shape[:3], -1)], dim=-1)
