"""A trained network as a summarizer."""

from collections.abc import Sequence

import numpy as np

from zhaiyao.config import DecodingSettings, Settings
from zhaiyao.contract import Backend
from zhaiyao.data.batches import group_by_length, pad
from zhaiyao.data.codec import Codec, Source, report_cuts
from zhaiyao.predictors.base import Predictor
from zhaiyao.results import OnProgress, RowProgress, Training, ignore_progress
from zhaiyao.search.beam import beam_search
from zhaiyao.search.rules import Rules

# These bound the memory of a batch, whatever the batch size and the beam.
_MOST_HYPOTHESES = 1024
_MOST_TOKENS = 32_768


class Model(Predictor):
    """A trained summarizer.

    Attributes:
        settings: all that it was built and trained with.
        codec: its tokenizer, vocabulary and length limits.
        training: how training went. Only a model fresh from `train` has it.
    """

    training: Training | None = None

    def __init__(self, name: str, backend: Backend, codec: Codec, settings: Settings) -> None:
        self.name, self.codec, self.settings = name, codec, settings
        self.decoding = settings.decoding
        self._backend = backend

    def search(
        self,
        sources: Sequence[Source],
        settings: DecodingSettings,
        on_progress: OnProgress = ignore_progress,
    ) -> list[list[str]]:
        """Return the summaries of each encoded source, best first."""
        rules = Rules(
            max_length=settings.max_length or self.codec.max_target,
            min_length=settings.min_length,
            no_repeat_ngram=settings.no_repeat_ngram or 0,
            blank_ids=self.codec.vocabulary.blank_ids,
        )
        lengths = np.array([len(source.ids) for source in sources], np.int64)[:, None]
        size = min(settings.batch_size, _MOST_HYPOTHESES // settings.beam)
        results: dict[int, list[str]] = {}
        # Longest first: the memory of one batch then serves the next, and the estimate errs high.
        for rows in reversed(group_by_length(lengths, size, _MOST_TOKENS)):
            ids = pad([sources[i].ids for i in rows])
            found = beam_search(self._backend, ids, rules, settings.beam, settings.length_penalty)
            for i, hypotheses in zip(rows.tolist(), found, strict=True):
                results[i] = [self.codec.text(h.ids, sources[i]) for h in hypotheses]
            on_progress(RowProgress(len(results), len(sources)))
        return [results[i] for i in range(len(sources))]

    def _summarize(
        self,
        texts: list[str],
        settings: DecodingSettings,
        numbers: Sequence[int],
        on_progress: OnProgress,
    ) -> list[list[str]]:
        tokens = self.codec.tokenizer.split(texts)
        report_cuts(tokens, numbers, self.codec.max_source, "source")
        return self.search(list(map(self.codec.source, tokens)), settings, on_progress)
