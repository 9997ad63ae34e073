from collections import defaultdict
from unittest.mock import Mock

import pytest

import zhaiyao
from zhaiyao.config.settings import DecodingSettings
from zhaiyao.training.tuning import tune_decoding


@pytest.mark.parametrize(
    ("scores", "chosen"),
    [
        ((50.2, 49, 50), {}),
        ((51, 49, 52), {"consensus": 8}),
        ((60, 51, 49), {"length_penalty": 1.4}),
    ],
)
def test_mbr_or_a_length_penalty_is_chosen_only_for_a_clear_gain_not_from_clipping(scores, chosen):
    plain, results = DecodingSettings(beam=4), iter([50, *scores])

    def judge(settings):
        score = next(results)
        style = Mock(length=5 if score == 60 else 10)
        return Mock(scores=Mock(values={"rougeL": score}, styles=defaultdict(lambda: style)))

    assert tune_decoding(plain, judge)[0] == plain.changed(**chosen)


@pytest.mark.slow
def test_the_tuned_decoding_is_saved_and_gives_the_score_that_is_shown(pairs, new_pairs):
    model = zhaiyao.train(pairs[:200], "m", valid=new_pairs[:60], steps=10)
    assert zhaiyao.load("m").decoding == model.decoding
    assert zhaiyao.evaluate("m", new_pairs[:60]).rougeL == model.training.validation.rougeL
