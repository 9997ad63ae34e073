import pytest

from zhaiyao.metrics.style import style_of
from zhaiyao.results import Style


def test_style():
    found = style_of(["甲乙甲乙甲", "丙7丁"], ["甲乙", "丙丁"], "char")
    assert found == Style("char", 4, 25, pytest.approx(400 / 6), 50)
