import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zhaiyao.contract import PAD
from zhaiyao.data.batches import ContiguousBatches, group_by_length


def test_an_epoch_of_running_text_has_every_token_once_and_in_order():
    text = ContiguousBatches(np.arange(4, 105), rows=1, streams=3, window=8)
    batches = list(text.batches(np.random.default_rng(0)))
    assert [batch.continues for batch in batches] == [False] + [True] * (text.steps - 1)
    inputs, targets = (np.hstack([batch[i] for batch in batches]).ravel() for i in (1, 2))
    real = targets != PAD
    assert (targets[real] == inputs[real] + 1).all()
    assert np.roll(targets[real], -targets[real].argmin()).tolist() == list(range(5, 105))


@given(st.lists(st.tuples(st.integers(1, 90), st.integers(1, 30)), min_size=1, max_size=60))
def test_batches_hold_every_row_once_within_their_bounds(lengths):
    lengths = np.array(lengths)
    batches = group_by_length(lengths, 4, 100, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    for rows in batches:
        assert len(rows) <= 4
        assert len(rows) == 1 or len(rows) * lengths[rows].max(axis=0).sum() <= 100
