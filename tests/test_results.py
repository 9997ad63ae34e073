"""The objects that the workflows return."""

import copy
import pickle

import pytest

import zhaiyao

ROWS = [("我爱北京。天气很好。", "我爱上海")] * 10


@pytest.fixture(params=["Scores", "Evaluation"])
def scores(request):
    if request.param == "Scores":
        return zhaiyao.rouge(["我爱北京"], ["我爱上海"])
    return zhaiyao.evaluate("lead", ROWS)


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("duplicate", [pickled, copy.copy, copy.deepcopy])
def test_scores_survive_pickle_and_copy(scores, duplicate):
    again = duplicate(scores)
    assert again == scores
    assert again.rouge1 == 50


def test_a_score_that_was_not_computed_is_none_and_an_unknown_name_is_an_error(scores):
    assert scores.bleu is None
    with pytest.raises(AttributeError, match="rouge_l"):
        _ = scores.rouge_l
