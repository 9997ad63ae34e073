"""The one network: embeddings, an encoder, a decoder and an output layer, each as it is set."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from zhaiyao.config.settings import Settings
from zhaiyao.contract import PAD, PIECE_SHIFT, UNK, Batch, Loss, Step, map_arrays
from zhaiyao.models.copying import Copying
from zhaiyao.models.decoder import Decoder, Memory, Reading, State
from zhaiyao.models.devices import upload
from zhaiyao.models.embedding import Embedded, Embedding
from zhaiyao.models.encoded import Encoded
from zhaiyao.models.hf.encoder import PretrainedEncoder
from zhaiyao.models.matches import REPEAT_TAGS, repeat_tags
from zhaiyao.models.output import Output
from zhaiyao.models.recurrent import RecurrentEncoder
from zhaiyao.models.transformer import TransformerEncoder
from zhaiyao.text.tokenization.pretrained import Pretrained

_UNIFORM_BOUND = 0.08


class Seq2Seq(nn.Module):
    """Fulfils `contract.Network`, with `source_size` and `size` ids, of which it writes `writable`.

    A language model is the same with no encoder. A `pretrained` encoder adds its vectors to the
    source's embeddings.
    """

    def __init__(
        self,
        settings: Settings,
        source_size: int,
        size: int,
        writable: int,
        pretrained: Pretrained | None = None,
    ) -> None:
        super().__init__()
        self._model = model = settings.model
        self._size, self._has_source = size, settings.task.is_seq2seq
        tags, tied = REPEAT_TAGS * model.match_cues, model.tie != "none"
        self._own_source_embedding = self._has_source and model.tie != "all"
        self.embedding = Embedding(model, size, tied, tags * (model.tie == "all"))
        if self._own_source_embedding:
            self.source_embedding = Embedding(model, source_size, False, tags)
        if self._has_source:
            self.encoder = (RecurrentEncoder if model.recurrent else TransformerEncoder)(model)
        self.decoder = Decoder(model, self._has_source)
        self.output = Output(model, self.decoder.features, writable)
        self._initialise()
        self.reader = PretrainedEncoder(model, pretrained) if pretrained else None

    @property
    def embeddings(self) -> tuple[Embedding, Embedding]:
        """The source's and the target's, which may be one."""
        source = self.source_embedding if self._own_source_embedding else self.embedding
        return source, self.embedding

    def start(self, sources: Tensor) -> tuple[Memory, State]:
        if not self._has_source:
            nothing = self.embedding.tokens.new_zeros(sources.size(0), 0, 0)
            return self.decoder.start(sources, Encoded(nothing, nothing))
        if self.reader:
            pieces, sources = sources >> PIECE_SHIFT, sources & (1 << PIECE_SHIFT) - 1
        tags, real = repeat_tags(sources) if self._model.match_cues else None, sources != PAD
        embedded = self.embeddings[0](sources, tags)
        if self.reader:
            embedded = Embedded.of(embedded.vectors() + self.reader(pieces, real))
        return self.decoder.start(sources, self.encoder(embedded, real))

    def loss(self, batch: Batch, state: State | None = None, teacher_forcing: float = 1) -> Loss:
        device = self.embedding.tokens.device
        sources, inputs, targets = (upload(ids, device) for ids in batch[:3])
        memory, first = self.start(sources)
        state = map_arrays(Tensor.detach, state) if batch.continues else first
        if teacher_forcing < 1:
            inputs = self._with_guesses(memory, state, inputs, teacher_forcing)
        counted = batch.targets != PAD  # on the host, so that no GPU is waited for
        last_rows = (counted * np.arange(1, len(counted) + 1)[:, None]).max(0).clip(1)
        needed = np.maximum.accumulate(last_rows[::-1])[::-1].tolist()
        reading, state = self._read(memory, state, inputs[:, None], needed)

        # The output layer, the dearest part of the decoder, runs on real tokens only.
        real = upload(np.flatnonzero(counted), device)
        reading = map_arrays(lambda part: part.flatten(0, 2).index_select(0, real), reading)
        wanted = targets.flatten()[real]
        unwritable = wanted >= len(self.output.bias)
        log_prob, probs = self.output.log_prob(
            reading.features, self.embedding.tokens, wanted.masked_fill(unwritable, UNK)
        )
        if reading.gate is not None:
            own = memory.sources[real // targets.shape[1]]
            copying = Copying(reading.attention.to(log_prob), reading.gate.to(log_prob), own)
            log_prob = copying.log_prob(wanted, log_prob, unwritable)
        total, correct = -log_prob.sum(), real.new_zeros(())
        if self.training and reading.overlap is not None:
            total = total + self._model.coverage_loss * reading.overlap.sum()
        if not (self.training or self._has_source):
            correct = ((probs.max(-1).indices == wanted) & (wanted != UNK)).sum()
        return Loss(total, int(counted.sum()), correct, state)

    def step(self, memory: Memory, state: State, tokens: Tensor) -> Step:
        reading, state = self._read(memory, state, tokens[..., None])
        features, attention, gate, _ = map_arrays(lambda part: part[:, :, 0], reading)
        logits = self.output.logits(features, self.embedding.tokens)
        weights = None if attention is None else attention.softmax(-1)
        if gate is None:
            return Step(logits.softmax(-1), state, weights, None)
        copying = Copying(attention, gate, memory.sources[:, None])
        probs = copying.probs(logits, self._size + memory.sources.shape[1])
        return Step(probs, state, weights, gate.sigmoid())

    @torch.no_grad()
    def _with_guesses(self, memory: Memory, state: State, inputs: Tensor, truth: float) -> Tensor:
        """Put the network's own guess in place of each input [B, T] but a share `truth` of them.

        No gradient passes through a guess, so the result can then be read like any target.
        """
        true = torch.rand(inputs.shape, device=inputs.device) < truth
        tokens = list(inputs.split(1, dim=1))
        for t in range(1, len(tokens)):
            step = self.step(memory, state, tokens[t - 1])
            guess, state = step.probs.max(-1).indices, step.state
            tokens[t] = torch.where(true[:, t, None], tokens[t], guess)
        return torch.cat(tokens, dim=1)

    def _read(
        self, memory: Memory, state: State, tokens: Tensor, needed: Sequence[int] = ()
    ) -> tuple[Reading, State]:
        """As `Decoder.forward`."""
        inputs = self.embedding(tokens.flatten(0, 1)).vectors().unflatten(0, tokens.shape[:2])
        return self.decoder.forward(memory, state, tokens, inputs, needed)

    def _initialise(self) -> None:
        for module in self.modules():
            for weight in module.parameters(recurse=False):
                if self._model.init == "uniform" and not isinstance(module, nn.LayerNorm):
                    nn.init.uniform_(weight, -_UNIFORM_BOUND, _UNIFORM_BOUND)
                matrix = weight.ndim > 1 and not isinstance(module, Embedding)
                if self._model.init == "xavier" and matrix:
                    nn.init.xavier_uniform_(weight)
