"""Minimum Bayes risk (MBR) decoding (Eikema and Aziz 2020), which is the `consensus` option.

Of several samples, it prefers the one that is most similar to the others.
"""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from zhaiyao.search.hypotheses import Hypothesis


def mbr_rerank(samples: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Sort samples by mean ROUGE-L over token ids against all of them. Ties keep their order."""
    ids = [sample.ids for sample in samples]
    # The normalized Indel similarity is 2 LCS / (m + n), which is ROUGE-L's F1.
    utility = cdist(ids, ids, scorer=Indel.normalized_similarity).mean(axis=1)
    return [samples[i] for i in np.argsort(-utility, kind="stable").tolist()]
