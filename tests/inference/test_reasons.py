import pytest

import zhaiyao
from zhaiyao.i18n import using_language
from zhaiyao.inference.extractive import Lead
from zhaiyao.results import Reason, describe_reason

WITH_TEXT = Reason.DROPPED_NEGATION, Reason.NOT_IN_SOURCE


@pytest.mark.parametrize("reason", Reason)
def test_every_reason_has_words_in_both_languages(reason):
    code = reason.about("{x}: 3") if reason in WITH_TEXT else reason.value
    assert describe_reason(code) == code
    with using_language("zh"):
        assert not describe_reason(code).isascii()
        assert ("{x}: 3" in describe_reason(code)) == ("{x}: 3" in code)


def test_the_codes_stay_and_the_words_follow_the_language():
    with using_language("zh"):
        (output,) = zhaiyao.load("starter").predict(["The pump on line two leaks oil."])
        assert output.review != output.reasons == ["extracted clauses"]
    assert output.review == ["extracted clauses"]


def test_an_unknown_code_is_shown_as_it_is():
    assert describe_reason("from a later release: x") == "from a later release: x"


def test_a_baseline_has_one_name_in_every_language():
    with using_language("zh"):
        assert Lead(19, "char").name == "lead (first 19 characters)"
