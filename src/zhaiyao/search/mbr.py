"""Choosing among samples the one most like the rest: minimum Bayes risk (Eikema and Aziz 2020)."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from zhaiyao.search.hypotheses import Hypothesis


def mbr_rerank(samples: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Rank samples by their mean ROUGE-L, in tokens, against all of them. Ties keep their order."""
    ids = [sample.ids for sample in samples]
    agreement = cdist(ids, ids, scorer=Indel.normalized_similarity).mean(axis=1)
    return [samples[i] for i in np.argsort(-agreement, kind="stable").tolist()]
