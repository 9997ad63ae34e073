import numpy as np
import pytest

from zhaiyao.text.textrank import centrality


def test_centrality_is_pagerank_over_cosines():
    passages = ["abc", "bcd", "cde", "xyz", ""]
    terms = sorted(set("".join(passages)))
    held = np.array([[term in passage for term in terms] for passage in passages], float)
    vectors = held * np.log1p(len(passages) / held.sum(0))
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    links = vectors @ vectors.T * (1 - np.eye(5))
    links /= np.maximum(links.sum(0), 1e-9)
    expected = np.linalg.solve(np.eye(5) - 0.85 * links, np.full(5, 0.15))
    assert centrality(passages) == pytest.approx(expected, abs=0.01)
