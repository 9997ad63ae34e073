"""Outputs for any number of rows, scored in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.config.tasks import Task
from zhaiyao.data.pairs import Pair, Pairs, evenly_spaced
from zhaiyao.inference.extractive import Extractive, Lead, TextRank
from zhaiyao.inference.jobs import ROWS_AT_ONCE, Job
from zhaiyao.inference.predictor import Predictor
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.metrics.tally import Tally, Totals
from zhaiyao.results import Scores

_SAMPLE = 4000  # rows


class SystemScores(NamedTuple):
    """How some outputs did on all rows, and on a sample of the rows, whose outputs are kept."""

    tally: Tally
    sampled: Tally
    outputs: Sequence[str]


class Evaluator:
    """Rows to score outputs on, a part at a time. What is not a score comes from a `sample`."""

    def __init__(self, pairs: Pairs, scorer: Scorer) -> None:
        self.pairs, self.sample = pairs, pairs.sample(_SAMPLE)
        self._references = [pair.targets for pair in self.sample]
        self._texts = list(chain.from_iterable(self._references))
        self._scorer = scorer.fitted(self._texts)

    def length_matched(self, kind: type[Extractive]) -> Extractive:
        """Return a baseline whose outputs are as long as a usual target."""
        return kind.like(self._texts)

    def score(self, outputs: Iterable[Sequence[str]]) -> SystemScores:
        """Score the outputs for each of the rows' parts."""
        totals, kept, start = Totals(len(self.pairs)), list[str](), 0
        sampled = np.array(evenly_spaced(len(self.pairs), _SAMPLE))
        for part, found in zip(self._parts(), outputs, strict=True):
            totals.add(tally := self._scorer.tally(found, [pair.targets for pair in part]))
            kept += [found[i - start] for i in sampled[len(kept) :] if i < start + len(part)]
            start += len(part)
        if min(len(tally), len(kept)) < start:  # else it is the sample's already
            tally = self._scorer.tally(kept, self._references)
        return SystemScores(totals.tally(like=tally), tally, kept)

    def evaluate(
        self, model: Predictor, settings: DecodingSettings, warn: bool = True
    ) -> SystemScores:
        """Have a model write for every row, and score that."""
        jobs = ([Job(pair.number, pair.source) for pair in part] for part in self._parts())
        found = model.in_parts(jobs, len(self.pairs), 1, settings, warn=warn)
        return self.score([best for (best,) in part] for part in found)

    def baselines(self, task: Task) -> dict[str, Scores]:
        """Return what can be scored with no training, by name."""
        if not task.is_seq2seq:
            return {}
        if task.is_cross_lingual:
            sources = ([pair.source for pair in part] for part in self._parts())
            return {"the source, unchanged": self.score(sources).tally.scores()}
        models = map(self.length_matched, (Lead, TextRank))
        return {
            model.name: self.evaluate(model, model.decoding, warn=False).tally.scores()
            for model in models
        }

    def _parts(self) -> Iterator[list[Pair]]:
        return self.pairs.parts("Scoring", ROWS_AT_ONCE)
