"""The search, on a backend of plain NumPy."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import BOS, EOS, RESERVED
from zhaiyao.search.beam import beam_search
from zhaiyao.search.rules import Rules
from zhaiyao.search.sampling import sample

TOKENS = [RESERVED, RESERVED + 1, RESERVED + 2]


def log_probs(source, written):
    logits = 2 * np.random.default_rng([source, *written]).normal(size=TOKENS[-1] + 1)
    return (logits - np.logaddexp.reduce(logits)).astype(np.float32)


class RandomBackend:
    """Each source and prefix has a random distribution of its own."""

    def start(self, sources):
        return sources[:, 0], np.empty((len(sources), 1, 0), np.int64)

    def candidates(self, memory, state, tokens, banned, count):
        state = np.concatenate([state, tokens[..., None]], axis=-1)
        rows = zip(memory, state, strict=True)
        scores = np.array([[log_probs(s, beam[1:]) for beam in row] for s, row in rows])
        np.put_along_axis(scores, banned, -np.inf, axis=-1)
        keys = -scores if count else np.zeros_like(scores)  # with no count, all ids in order
        ids = np.argsort(keys, stable=True)[..., :count]
        return np.take_along_axis(scores, ids, axis=-1), ids, state

    def select_rows(self, memory, rows):
        return memory[rows]

    def select_beams(self, state, rows, beams):
        return state[rows[:, None], beams]


def rules_of(max_length, min_length=1, no_repeat_ngram=0, blank_ids=()):
    settings = DecodingSettings(min_length=min_length, no_repeat_ngram=no_repeat_ngram)
    return Rules(settings, max_length, blank_ids)


def search(sources, rules, width, penalty=1.0):
    prompts = np.full((len(sources), 1), BOS)
    return beam_search(
        RandomBackend(),
        np.array(sources)[:, None],
        prompts,
        rules,
        DecodingSettings(beam=width, length_penalty=penalty),
    )


def draw(sources, rules, **settings):
    ids, prompts = np.array(sources)[:, None], np.full((len(sources), 1), BOS)
    settings = DecodingSettings(**{"temperature": 1} | settings)
    return sample(RandomBackend(), ids, prompts, rules, settings, sources)


def repeats(ids, size):
    ngrams = [tuple(ids[i : i + size]) for i in range(len(ids) - size + 1)]
    return size > 0 and len(set(ngrams)) < len(ngrams)


@pytest.mark.parametrize("penalty", [0, 1, 2])
@pytest.mark.parametrize(("min_length", "ngram"), [(1, 0), (3, 0), (1, 2), (2, 1)])
def test_a_wide_beam_equals_brute_force(penalty, min_length, ngram):
    def score(source, ids):
        scored = [*ids, EOS][:4]
        total = sum(log_probs(source, scored[:i])[token] for i, token in enumerate(scored))
        return total / len(scored) ** penalty

    allowed = [list(ids) for n in range(min_length, 5) for ids in product(TOKENS, repeat=n)]
    allowed = [ids for ids in allowed if not repeats(ids, ngram)]
    for source, found in enumerate(search([0, 1], rules_of(4, min_length, ngram), 130, penalty)):
        expected = sorted(allowed, key=lambda ids: -score(source, ids))
        assert [h.ids for h in found] == expected
        assert found[0].score == pytest.approx(score(source, expected[0]), rel=1e-5)


@given(st.integers(0, 999))
def test_a_beam_of_one_is_greedy(source):
    ids = []
    while len(ids) < 9 and EOS not in ids:
        allowed = [*TOKENS, EOS] if ids else TOKENS
        ids.append(max(allowed, key=log_probs(source, ids).__getitem__))
    assert search([source], rules_of(9), 1)[0][0].ids == [i for i in ids if i != EOS]


@pytest.mark.parametrize(
    "decode", [search, lambda rows, rules, n: draw(rows, rules, beam=n)], ids=["beam", "sampling"]
)
@given(st.lists(st.integers(0, 999), min_size=1, max_size=5), st.integers(1, 5), st.integers(0, 4))
@pytest.mark.slow
def test_rules_hold_and_rows_are_independent(decode, sources, width, min_length):
    rules = rules_of(max_length=6, min_length=min_length, no_repeat_ngram=3, blank_ids=TOKENS[:1])
    together = decode(sources, rules, width)
    assert together == [decode([source], rules, width)[0] for source in sources]
    for found in together:
        assert len(found) >= width
        for ids, *_ in found:
            assert max(min_length, 1) <= len(ids) <= 6
            assert set(ids) <= set(TOKENS)
            assert ids[0] != TOKENS[0]
            assert not repeats(ids, 3)


def test_a_row_ends_where_the_rules_leave_it_no_token():
    (found,) = search([0], rules_of(max_length=9, min_length=8, no_repeat_ngram=1), 2)
    assert sorted(found[0].ids) == TOKENS
    (found,) = draw([0], rules_of(max_length=9, min_length=8, no_repeat_ngram=1))
    assert sorted(found[0].ids) == TOKENS


def test_decoding_is_conditioned_on_the_prompt():
    prompt = [TOKENS[2], TOKENS[0]]
    sources, prompts = np.array([[5]]), np.array([[BOS, *prompt]])
    ((found,),) = beam_search(
        RandomBackend(), sources, prompts, rules_of(1), DecodingSettings(length_penalty=0)
    )
    assert found.score == log_probs(5, prompt)[TOKENS].max()


@pytest.mark.parametrize(
    ("settings", "kept"),
    [({}, 3), ({"temperature": 3}, 3), ({"top_k": 2}, 2), ({"temperature": 2, "top_p": 0.7}, 2)],
)
def test_samples_follow_the_distribution(settings, kept):
    source = next(s for s in range(999) if 1 < np.ptp(log_probs(s, [])[TOKENS]) < 1.3)
    weights = np.exp(log_probs(source, [])[TOKENS] / settings.get("temperature", 1))
    weights[np.argsort(-weights)[kept:]] = 0
    runs = (draw([source], rules_of(1), beam=250, seed=seed, **settings)[0] for seed in range(8))
    counts = Counter(hypothesis.ids[0] for run in runs for hypothesis in run)
    assert len(counts) == kept
    assert [counts[t] / 2000 for t in TOKENS] == pytest.approx(weights / weights.sum(), abs=0.03)


@pytest.mark.parametrize("narrow", [{"top_k": 1}, {"top_p": 0.01}, {"temperature": 1e-9}])
def test_the_narrowest_sampling_is_greedy(narrow):
    sources = list(range(20))
    pairs = zip(draw(sources, rules_of(9), **narrow), search(sources, rules_of(9), 1), strict=True)
    for drawn, found in pairs:
        assert drawn[0].ids == found[0].ids
        assert drawn[0].score == pytest.approx(found[0].score, rel=1e-5)
