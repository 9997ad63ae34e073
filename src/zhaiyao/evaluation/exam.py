"""Outputs for any number of rows, scored in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from zhaiyao.config import DecodingSettings, Task
from zhaiyao.data.pairs import Pair, Pairs, evenly_spaced
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.metrics.tally import Tally, Totals
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.extractive import Extractive, Lead, TextRank
from zhaiyao.predictors.jobs import ROWS_AT_ONCE, Job
from zhaiyao.results import OnProgress, Scores, ignore_progress

_SAMPLE = 4000  # rows


class System(NamedTuple):
    """How some outputs did on all rows, and on a sample of the rows, whose outputs are kept."""

    tally: Tally
    sampled: Tally
    outputs: Sequence[str]


class Exam:
    """Rows to score outputs on, a part at a time. What is not a score comes from a `sample`."""

    def __init__(self, pairs: Pairs, scorer: Scorer) -> None:
        self.pairs, self.sample = pairs, pairs.sample(_SAMPLE)
        self._references = [pair.targets for pair in self.sample]
        self._texts = list(chain.from_iterable(self._references))
        self._scorer = scorer.fitted(self._texts)

    def as_long_as_targets(self, kind: type[Extractive]) -> Extractive:
        """Return a baseline whose outputs are as long as a usual target."""
        return kind.like(self._texts)

    def mark(self, outputs: Iterable[Sequence[str]]) -> System:
        """Score the outputs for each of the rows' parts."""
        totals, kept, start = Totals(len(self.pairs)), list[str](), 0
        sampled = np.array(evenly_spaced(len(self.pairs), _SAMPLE))
        for part, found in zip(self._parts(), outputs, strict=True):
            totals.add(tally := self._scorer.tally(found, [pair.targets for pair in part]))
            kept += [found[i - start] for i in sampled[len(kept) :] if i < start + len(part)]
            start += len(part)
        if min(len(tally), len(kept)) < start:  # else it is the sample's already
            tally = self._scorer.tally(kept, self._references)
        return System(totals.tally(like=tally), tally, kept)

    def sit(
        self,
        model: Predictor,
        settings: DecodingSettings,
        on_progress: OnProgress = ignore_progress,
        warn: bool = True,
    ) -> System:
        """Have a model write for every row, and score that."""
        jobs = ([Job(pair.number, pair.source) for pair in part] for part in self._parts())
        found = model.in_parts(jobs, len(self.pairs), 1, settings, on_progress, warn=warn)
        return self.mark([best for (best,) in part] for part in found)

    def baselines(self, task: Task) -> dict[str, Scores]:
        """Return what can be scored with no training, by name."""
        if task == "translate":
            sources = ([pair.source for pair in part] for part in self._parts())
            return {"the source, unchanged": self.mark(sources).tally.scores()}
        models = map(self.as_long_as_targets, (Lead, TextRank))
        return {
            model.name: self.sit(model, model.decoding, warn=False).tally.scores()
            for model in models
        }

    def _parts(self) -> Iterator[list[Pair]]:
        return self.pairs.parts("Scoring", ROWS_AT_ONCE)
