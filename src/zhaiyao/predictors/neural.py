"""A trained network as a summarizer, a translator or a language model."""

import hashlib
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from zhaiyao.config import DecodingSettings
from zhaiyao.contract import Backend, Ids
from zhaiyao.data.batches import group_by_length, pad
from zhaiyao.data.codec import Codec, Source, report_cuts
from zhaiyao.data.table import joined_text
from zhaiyao.errors import InputError, name_rows
from zhaiyao.predictors.base import Predictor
from zhaiyao.results import OnProgress, RowProgress, Training, ignore_progress
from zhaiyao.search.beam import beam_search
from zhaiyao.search.hypotheses import Hypothesis
from zhaiyao.search.rules import Rules
from zhaiyao.search.sampling import sample

log = logging.getLogger(__name__)

# These bound the memory of a batch, whatever the batch size and the beam.
_MOST_HYPOTHESES = 1024
_MOST_TOKENS = 32_768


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

    def generate(self, prompt: str = "", n: int = 1, **decoding: float | None) -> list[str]:
        """Return up to `n` distinct continuations of a prompt, each with the prompt, best first."""
        if self.task != "lm":
            raise InputError(f"{self.name} is no language model. Use predict, or train --task lm.")
        settings = self.settings_for(n, decoding)
        (found,) = self._write([joined_text(prompt)], settings, [1], ignore_progress)
        return list(dict.fromkeys(found))[:n]

    def search(self, sources: Sequence[Source], settings: DecodingSettings) -> list[str]:
        """Return the best output for each encoded source."""
        rows = zip(self._hypotheses(sources, settings, ignore_progress), sources, strict=True)
        return [self.codec.text(found[0].ids, source) for found, source in rows]

    def _write(
        self,
        texts: list[str],
        settings: DecodingSettings,
        numbers: Sequence[int],
        on_progress: OnProgress,
    ) -> list[list[str]]:
        tokens = self.codec.splitter.sources(texts)
        report_cuts(tokens, numbers, self.settings, "source")
        sources = list(map(self.codec.source, tokens))
        if not all(len(source.prompt) for source in sources):
            raise InputError("This model was trained with marks=false, so it needs a prompt.")
        found = self._hypotheses(sources, settings, on_progress)
        limit = settings.max_length
        cut = [
            number for number, row in zip(numbers, found, strict=True) if len(row[0].ids) == limit
        ]
        if cut and self.task == "translate":
            log.warning("Translations stop at %s tokens (--max-length): %s.", limit, name_rows(cut))
        rows = zip(found, sources, strict=True)
        return [[self.codec.text(ids, source) for ids, _ in row] for row, source in rows]

    def _hypotheses(
        self, sources: Sequence[Source], settings: DecodingSettings, on_progress: OnProgress
    ) -> list[list[Hypothesis]]:
        rules, results = self._rules(settings), dict[int, list[Hypothesis]]()
        for rows in _batches(sources, settings):
            batch = [sources[i] for i in rows]
            given = pad([row.ids for row in batch]), np.stack([row.prompt for row in batch])
            if settings.temperature:
                found = sample(self.backend, *given, rules, settings, list(map(_key, batch)))
            else:
                width, penalty = settings.beam, settings.length_penalty
                found = beam_search(self.backend, *given, rules, width, penalty)
            results.update(zip(rows.tolist(), found, strict=True))
            on_progress(RowProgress(len(results), len(sources)))
        return [results[i] for i in range(len(sources))]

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


def _batches(sources: Sequence[Source], settings: DecodingSettings) -> Iterator[Ids]:
    """Group sources of similar length. Prompts cannot be padded, so theirs must be equal."""
    lengths = np.array([[len(row.ids), len(row.prompt)] for row in sources]).reshape(-1, 2)
    size = min(settings.batch_size, _MOST_HYPOTHESES // settings.beam)
    for prompt in np.unique(lengths[:, 1]):
        rows = np.flatnonzero(lengths[:, 1] == prompt)
        # Longest first: the memory of one batch then serves the next, and the estimate errs high.
        yield from (rows[part] for part in group_by_length(lengths[rows], size, _MOST_TOKENS)[::-1])


def _key(source: Source) -> int:
    """Return a number that stands for a row's text."""
    text = repr((source.ids.tolist(), source.extension, list(source.begun)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
