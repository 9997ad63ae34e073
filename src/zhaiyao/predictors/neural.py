"""A trained network as a summarizer, a translator or a language model."""

import hashlib
import logging
import uuid
from collections.abc import Iterator, Sequence

import numpy as np

from zhaiyao.config import DecodingSettings
from zhaiyao.contract import Backend, Ids
from zhaiyao.data.batches import group_by_length, pad
from zhaiyao.data.cells import joined_text
from zhaiyao.data.codec import Codec, Source, cuts
from zhaiyao.errors import InputError, name_rows
from zhaiyao.predictors.base import Predictor
from zhaiyao.results import Training
from zhaiyao.search.beam import beam_search
from zhaiyao.search.hypotheses import Hypothesis
from zhaiyao.search.rules import Rules
from zhaiyao.search.sampling import sample

log = logging.getLogger(__name__)

# These bound the memory of a batch, whatever the batch size and the beam.
_MOST_HYPOTHESES = 1024
_MOST_SOURCE_TOKENS = 32_768
_MOST_TOKENS_IN_BEAMS = 2**18  # of the sources, and of the outputs
_ROWS_AT_ONCE = 4096  # are held as tokens


class Model(Predictor):
    """A trained model. A language model's prediction is the text with its continuation.

    Attributes:
        settings: all that it was built and trained with.
        codec: its tokenizer and vocabularies.
        backend: its network.
        training: how training went. Only a model fresh from `train` has it.
    """

    training: Training | None = None

    def __init__(self, name: str, backend: Backend, codec: Codec) -> None:
        self.name, self.backend, self.codec, self.settings = name, backend, codec, codec.settings
        self.task, self.decoding = codec.settings.task, codec.settings.decoding
        self.identity = uuid.uuid4().hex  # until it is saved

    def generate(self, prompt: str = "", n: int = 1, **decoding: float | None) -> list[str]:
        """Return up to `n` distinct continuations of a prompt, each with the prompt, best first."""
        if self.task != "lm":
            raise InputError(f"{self.name} is no language model. Use predict, or train --task lm.")
        settings = self.settings_for(n, decoding)
        (found,) = self._write([joined_text(prompt)], settings, [1])
        return list(dict.fromkeys(found[0]))[:n]

    def search(self, sources: Sequence[Source], settings: DecodingSettings) -> list[str]:
        """Return the best output for each encoded source."""
        best = {i: row[0] for found in self._find(sources, settings) for i, row in found.items()}
        return [self.codec.text(best[i].ids, source) for i, source in enumerate(sources)]

    def _write(
        self, texts: list[str], settings: DecodingSettings, numbers: Sequence[int]
    ) -> Iterator[dict[int, list[str]]]:
        lengths, stopped = [0] * len(texts), list[int]()
        by_length = sorted(range(len(texts)), key=lambda i: -len(texts[i]))
        for start in range(0, len(texts), _ROWS_AT_ONCE):
            rows, sources = by_length[start : start + _ROWS_AT_ONCE], []
            split = self.codec.splitter.sources([texts[i] for i in rows])
            for i, tokens in zip(rows, split, strict=True):
                lengths[i] = len(tokens)
                sources.append(self.codec.source(tokens))
            if not all(len(source.prompt) for source in sources):
                raise InputError("This model was trained with marks=false, so it needs a prompt.")
            for found in self._find(sources, settings):
                full = (i for i, row in found.items() if len(row[0].ids) == settings.max_length)
                stopped += (numbers[rows[i]] for i in full)
                yield {
                    rows[i]: [self.codec.text(ids, sources[i]) for ids, _ in row]
                    for i, row in found.items()
                }
        for finding in cuts(lengths, numbers, self.settings, "source"):
            log.warning("%s", finding)
        if stopped and self.task == "translate":
            limit, named = settings.max_length, name_rows(sorted(stopped))
            log.warning("Translations stop at %s tokens (--max-length): %s.", limit, named)

    def _find(
        self, sources: Sequence[Source], settings: DecodingSettings
    ) -> Iterator[dict[int, list[Hypothesis]]]:
        """Yield, batch by batch, the hypotheses of each source by its index."""
        rules = self._rules(settings)
        for rows in _batches(sources, settings, rules.max_length):
            batch = [sources[i] for i in rows]
            given = pad([row.ids for row in batch]), np.stack([row.prompt for row in batch])
            if settings.temperature:
                found = sample(self.backend, *given, rules, settings, list(map(_key, batch)))
            else:
                width, penalty = settings.beam, settings.length_penalty
                found = beam_search(self.backend, *given, rules, width, penalty)
            yield dict(zip(rows.tolist(), found, strict=True))

    def _rules(self, settings: DecodingSettings) -> Rules:
        vocabulary, copying = self.codec.vocabulary, self.settings.model.copying
        blank = [i for i in vocabulary.blank_ids if copying or i < vocabulary.writable]
        return Rules(
            max_length=settings.max_length or self.settings.text.max_target or 1,
            min_length=settings.min_length,
            no_repeat_ngram=settings.no_repeat_ngram or 0,
            blank_ids=[] if self.task == "lm" else blank,  # a continuation may begin with a space
            ends=self.settings.text.marks,
        )


def _batches(sources: Sequence[Source], settings: DecodingSettings, longest: int) -> Iterator[Ids]:
    """Group sources of similar length. Prompts cannot be padded, so theirs must be equal."""
    lengths = np.array([[len(row.ids), len(row.prompt)] for row in sources]).reshape(-1, 2)
    hypotheses = min(_MOST_HYPOTHESES, _MOST_TOKENS_IN_BEAMS // longest)
    size = min(settings.batch_size, max(hypotheses // settings.beam, 1))
    tokens = min(_MOST_SOURCE_TOKENS, _MOST_TOKENS_IN_BEAMS // settings.beam)
    for prompt in np.unique(lengths[:, 1]):
        rows = np.flatnonzero(lengths[:, 1] == prompt)
        # Longest first: the memory of one batch then serves the next, and the estimate errs high.
        yield from (rows[part] for part in group_by_length(lengths[rows], size, tokens)[::-1])


def _key(source: Source) -> int:
    """Return a number that stands for a row's text."""
    text = repr((source.ids.tolist(), source.extension, list(source.begun)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
