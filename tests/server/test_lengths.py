"""Lengths in characters or words, for models whose tokens are neither."""

import json

import pytest

from tests.server.test_app import post, upload
from zhaiyao.inference.jobs import DecodeResult
from zhaiyao.results import Prediction
from zhaiyao.text.units import count_units

pytestmark = pytest.mark.slow


@pytest.fixture
def wordy(translator, monkeypatch):
    """The translator, made to write 12 words of several tokens each, within its token limits."""
    tokenizer = translator.codec.text_tokenizer
    (tokens,) = tokenizer.targets([" ".join(["knob"] * 200)])
    assert len(tokens) >= 2 * 200

    def decode_batches(jobs, n, settings):
        count = min(max(12 * len(tokens) // 200, settings.min_length), settings.max_length)
        text = tokenizer.tokenizer.join(tokens[:count]).strip()
        yield {i: DecodeResult([Prediction(text)]) for i in range(len(jobs))}

    monkeypatch.setattr(translator, "decode_batches", decode_batches)
    return translator


def test_the_limits_count_words_only_when_asked_to(serving, wordy):
    def words(**fields):
        answer = post(address, {"texts": ["灯坏了", ""]} | fields).json()
        assert "warnings" not in answer
        return count_units(answer["predictions"][0], "word")

    with serving(wordy) as address:
        assert words(max_length=8) <= 4
        assert words(max_length=8, natural_lengths=True) == 8
        assert words(min_length=10, max_length=15, natural_lengths=True) == 12
        assert words(min_length=30, natural_lengths=True) == 30


def test_a_limit_that_cannot_be_met_is_reported(serving, wordy):
    limits = {"min_length": 1000, "natural_lengths": True}
    with serving(wordy) as address:
        text = post(address, {"texts": ["灯坏了"], "trace": True} | limits).json()
        table = upload(address, "原文\n灯坏了\n".encode(), name="a.csv", **limits)
    assert "within the lengths set" in text["details"][0]["outputs"][0]["notes"][-1]
    (warning,) = json.loads(table.text.splitlines()[-1])["warnings"]
    assert (warning["kind"], warning["rows"]) == ("length", [2])


def test_a_language_models_prompt_does_not_count(serving, language_model):
    prompt = "The kitchen window is broken"
    body = {"texts": [prompt], "max_length": 3, "natural_lengths": True, "trace": True, "beam": 1}
    with serving(language_model) as address:
        (output,) = post(address, body).json()["details"][0]["outputs"]
    assert output["length"] == count_units(output["text"].removeprefix(prompt), "word") <= 3
