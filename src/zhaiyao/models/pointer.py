"""The default network: a bidirectional LSTM encoder, and an LSTM decoder that attends and copies.

The decoder is fed tokens alone, never its own attention. So in training it runs once over the
whole target, attention is two batched products, and a decoding step is the same code with T = 1.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from zhaiyao.config import ModelSettings
from zhaiyao.contract import BOS, PAD, Step
from zhaiyao.models.copying import NEVER, Mixture
from zhaiyao.models.embedding import Embedding
from zhaiyao.models.lstm import BidirectionalLSTM, advance, open_lstm
from zhaiyao.models.matches import CUES, REPEAT_TAGS, Matches, copy_cues, no_matches, repeat_tags

# Attention starts out inclined to go on copying where it left off, and not to repeat itself.
_FIRST_CUE_WEIGHTS = (1.0, 1.0, 0.5, 0.0, -0.5, 0.0)
_CUE_SCALE = 2.0


class Memory(NamedTuple):
    sources: Tensor  # [B, S]
    states: Tensor  # [B, S, 2H]
    padding: Tensor  # [B, S], NEVER at padding and zero elsewhere


class State(NamedTuple):
    hidden: Tensor  # [B, K, H]
    cell: Tensor  # [B, K, H]
    matches: Matches


class Pointer(nn.Module):
    """Fulfils `contract.Network`, for a vocabulary of `size` ids of which `writable` are output."""

    def __init__(self, settings: ModelSettings, size: int, writable: int) -> None:
        super().__init__()
        memory, hidden = 2 * settings.encoder, settings.decoder
        self.size = size
        self.embedding = Embedding(settings, size, writable, REPEAT_TAGS)
        self.encoder = BidirectionalLSTM(settings.embedding, settings.encoder)
        self.encoder_norm = nn.LayerNorm(memory)
        self.bridge = nn.Linear(memory, hidden)
        self.decoder = open_lstm(settings.embedding, hidden)
        self.decoder_norm = nn.LayerNorm(hidden)
        self.query = nn.Linear(hidden, memory)
        self.cue_weights = nn.Linear(hidden, CUES)
        self.cue_weights.bias = nn.Parameter(torch.tensor(_FIRST_CUE_WEIGHTS))
        self.output = nn.Linear(hidden + memory, settings.embedding)
        self.gate = nn.Linear(hidden + memory + CUES, 1)
        self.dropout = nn.Dropout(settings.dropout)

    def start(self, sources: Tensor) -> tuple[Memory, State]:
        real = sources != PAD
        embedded = self.embedding(sources, repeat_tags(sources))
        states = self.encoder_norm(self.encoder(embedded, real.sum(1)))
        if self.training:  # one mask for each row: drawing one for each position is slow
            states = states * self.dropout(torch.ones_like(states[:, :1]))
        padding = torch.zeros_like(states[..., 0]).masked_fill(~real, NEVER)
        cell = self.bridge(padding.softmax(-1)[:, None] @ states)  # from the mean state
        return Memory(sources, states, padding), State(cell.tanh(), cell, no_matches(sources))

    def loss(self, sources: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        inputs = nn.functional.pad(targets[:, :-1], (1, 0), value=BOS)
        *decoded, _ = self._decode(*self.start(sources), inputs[:, None])
        # The output layer, the dearest part of the decoder, runs on real tokens only.
        real = (targets != PAD).flatten().nonzero()[:, 0]
        outputs, attention, gate = (part.flatten(0, 1).index_select(0, real) for part in decoded)
        rows = real // targets.shape[1]
        mixture = Mixture(self.embedding.logits(outputs), attention, gate, sources[rows])
        return -mixture.log_prob(targets.flatten()[real]).sum(), (targets != PAD).sum()

    def step(self, memory: Memory, state: State, tokens: Tensor) -> Step:
        outputs, attention, gate, state = self._decode(memory, state, tokens[..., None])
        mixture = Mixture(self.embedding.logits(outputs), attention, gate, memory.sources[:, None])
        log_probs = mixture.log_probs(self.size + memory.sources.shape[1])
        return Step(log_probs, state, attention.softmax(-1), gate.sigmoid())

    def _decode(
        self, memory: Memory, state: State, tokens: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, State]:
        """Read tokens [B, K, T]. Return outputs, attention scores and gates [B, K * T, ...]."""
        rows, beams, _ = tokens.shape
        inputs = self.embedding(tokens.flatten(0, 1)).vectors()
        hidden, cell = advance(
            self.decoder, inputs, state.hidden.flatten(0, 1), state.cell.flatten(0, 1)
        )
        decoded = self.dropout(self.decoder_norm(hidden)).reshape(rows, -1, hidden.shape[-1])

        cues, matches = copy_cues(memory.sources, tokens, state.matches)
        cues = cues.flatten(1, 2).to(decoded.dtype)
        bonus = (_CUE_SCALE * self.cue_weights(decoded)[:, :, None] @ cues)[:, :, 0]
        query = self.query(decoded) * memory.states.shape[-1] ** -0.5
        scores = torch.baddbmm(bonus + memory.padding[:, None], query, memory.states.mT)
        attention = scores.softmax(-1)

        joined = torch.cat([decoded, attention @ memory.states], dim=-1)
        attended_cues = (attention[:, :, None] @ cues.mT)[:, :, 0]
        gate = self.gate(torch.cat([joined, attended_cues], dim=-1))[..., 0]
        state = State(hidden[:, -1].view(rows, beams, -1), cell.view(rows, beams, -1), matches)
        return self.dropout(self.output(joined)), scores, gate, state
