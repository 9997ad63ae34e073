"""Decoding and scoring a test set of any size, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.config.tasks import Task
from zhaiyao.data.pairs import Pair, Pairs, evenly_spaced
from zhaiyao.i18n import N_
from zhaiyao.inference.extractive import Extractive, Lead, TextRank
from zhaiyao.inference.jobs import DECODE_CHUNK_ROWS, DecodeJob
from zhaiyao.inference.predictor import Predictor
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.metrics.statistics import CorpusStatistics, StatisticsAccumulator
from zhaiyao.results import Scores
from zhaiyao.results.labels import UNCHANGED_SOURCE

_SAMPLE = 4000  # rows


class SystemScores(NamedTuple):
    """One system's sufficient statistics on all rows and on the evaluator's sample of them.

    `outputs` are kept for the sample alone.
    """

    statistics: CorpusStatistics
    sample_statistics: CorpusStatistics
    outputs: Sequence[str]


class Evaluator:
    """Scores systems on the same rows, a chunk at a time.

    `sample` is an evenly spaced subset of the rows that stays in memory. All but the scores
    (examples, styles, the baselines' length) is computed from it.
    """

    def __init__(self, pairs: Pairs, scorer: Scorer) -> None:
        self.pairs, self.sample = pairs, pairs.sample(_SAMPLE)
        self._references = [text for pair in self.sample for text in pair.targets]
        self._scorer = scorer.fitted_to(self._references)

    def length_matched(self, kind: type[Extractive]) -> Extractive:
        """Return an extractive baseline whose outputs are as long as the median reference."""
        return kind.with_median_length(self._references)

    def fitted(self, model: Predictor) -> Predictor:
        """Return a model as it is evaluated: an extractive one gets the references' length."""
        return self.length_matched(type(model)) if isinstance(model, Extractive) else model

    def score(self, outputs: Iterable[Sequence[str]]) -> SystemScores:
        """Score a system, given a list of its outputs for each chunk of the rows."""
        accumulator, kept, start = StatisticsAccumulator(len(self.pairs)), list[str](), 0
        sample_indices = np.array(evenly_spaced(len(self.pairs), _SAMPLE))
        for chunk, texts in zip(self._chunks(), outputs, strict=True):
            statistics = self._scorer.statistics(texts, [pair.targets for pair in chunk])
            accumulator.add(statistics)
            end = start + len(chunk)
            kept += [texts[i - start] for i in sample_indices[len(kept) :] if i < end]
            start = end
        if min(len(statistics), len(kept)) < len(self.pairs):  # else the one chunk is the sample
            statistics = self._scorer.statistics(kept, [pair.targets for pair in self.sample])
        return SystemScores(accumulator.statistics(like=statistics), statistics, kept)

    def evaluate(
        self, model: Predictor, settings: DecodingSettings, warn: bool = True
    ) -> SystemScores:
        """Generate the model's best output for every row, and score the outputs."""
        jobs = ([DecodeJob(pair.number, pair.source) for pair in chunk] for chunk in self._chunks())
        n_best_lists = model.decode_chunks(jobs, len(self.pairs), 1, settings, warn=warn)
        return self.score([best for (best,) in chunk] for chunk in n_best_lists)

    def baselines(self, task: Task) -> dict[str, Scores]:
        """Return the scores of the task's baselines, by name."""
        return {name: s.statistics.scores() for name, s in self.baseline_systems(task).items()}

    def baseline_systems(self, task: Task) -> dict[str, SystemScores]:
        """Score the task's baselines, which need no training. The simplest comes first."""
        if not task.is_seq2seq:
            return {}
        if task.is_cross_lingual:
            sources = ([pair.source for pair in chunk] for chunk in self._chunks())
            return {UNCHANGED_SOURCE: self.score(sources)}
        return {
            model.name: self.evaluate(model, model.decoding, warn=False)
            for model in map(self.length_matched, (Lead, TextRank))
        }

    def _chunks(self) -> Iterator[list[Pair]]:
        return self.pairs.chunks(N_("Scoring"), DECODE_CHUNK_ROWS)
