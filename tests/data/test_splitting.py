from hypothesis import given
from hypothesis import strategies as st

from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.data.splitting import hold_out

links = st.tuples(st.sampled_from("abcdefghijAB"), st.sampled_from(["", "", "", "x", "y"]))


@given(st.lists(links, min_size=1, max_size=30), st.integers(0, 40), st.integers(0, 9))
def test_equal_sources_and_groups_stay_on_one_side(rows, count, seed):
    rows = [*rows, ("z", "")]
    pairs = Pairs()
    pairs.add([Pair(1, source, ["t"]) for source, _ in rows], [group for _, group in rows])
    places = hold_out(pairs, count, seed).tolist()
    held, kept = [rows[i] for i in places], [row for i, row in enumerate(rows) if i not in places]
    assert kept
    assert held
    assert not {source.lower() for source, _ in kept} & {source.lower() for source, _ in held}
    assert {group for _, group in kept} & {group for _, group in held} <= {""}
