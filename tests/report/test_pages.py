import json
import re
from html import unescape
from pathlib import Path

import pytest

import zhaiyao
from tests.helpers import page_of
from zhaiyao import InputError


def headings(page):
    return [heading.text for heading in page.iter("h2")]


def test_every_training_writes_a_report(folder):
    page = page_of(f"{folder}.examples.html")
    assert headings(page)[:6] == [
        "Scores",
        "ROUGE-L by source length",
        "What the texts are like",
        "Training",
        "The data",
        "Diagnosis",
    ]
    assert [len(page.get_element_by_id(key).findall("dl")) for key in ("best", "worst")] == [4, 4]
    assert len(list(page.iter("svg"))) == 2
    assert page.get_element_by_id("attention").xpath(".//td[@title > 0.5]")
    assert "model.copying=true" in page.text_content()
    assert not page.xpath("//*[@src or @href] | //script")


@pytest.mark.slow
def test_a_test_sets_report(run, folder, new_pairs, save_csv):
    table = save_csv("test.csv", [("记录", "结论"), *new_pairs[:60], ("有", "")])
    words = "evaluate", folder, table, "--against", "textrank", "--beam", 2, "--report", "r.html"
    scores = json.loads(run(*words, "--json").out)
    assert "samples" not in scores
    bands = scores["by_length"]
    assert sum(b["rows"] * b["score"] for b in bands) / 60 == pytest.approx(scores["rougeL"])
    text = page_of("r.html").text_content()
    low, high = scores["intervals"]["rougeL"]
    for wanted in f"{low:.1f}–{high:.1f}", "against textrank", "Skipped 1 row", "--beam 2", "Loss":
        assert wanted in text
    assert len(page_of("r.html").find(".//tbody")) == 3  # textrank is a baseline too
    assert "--overwrite" in run(*words).err
    with pytest.raises(InputError, match=r"end in \.html"):
        zhaiyao.evaluate("lead", table, report=table, overwrite=True)


@pytest.mark.slow
def test_best_and_worst_rows_are_named_and_the_size_does_not_grow():
    def report(count):
        rows = [(f"Rain fell on day {i}. More.", f"Rain fell on day {i}.") for i in range(count)]
        rows[6] = ("Sun all day.", "Nothing alike here either, sadly.")
        found = zhaiyao.evaluate("lead", rows, report="r.html", overwrite=True)
        assert [(e.row, e.score) for e in found.samples["worst"][:1]] == [(7, 0)]
        assert found.samples["best"][0].score == 100
        return Path("r.html").stat().st_size

    assert report(3000) < 1.2 * report(60)


@pytest.mark.slow
def test_language_models_and_translators_have_reports(pairs, tiny):
    small = {"embedding": 8, "decoder": 8, "valid_rows": 8}
    zhaiyao.train([text for text, _ in pairs[:60]], "lm", task="lm", steps=2, settings=small)
    assert headings(page_of("lm/report.html"))[:2] == ["Scores", "Training"]
    zhaiyao.train(
        pairs[:60],
        "mt",
        task="translate",
        valid=pairs[60:70],
        steps=2,
        settings=tiny | {"valid_rows": 10},
    )
    assert "BLEU by source length" in headings(page_of("mt/report.html"))


@pytest.mark.slow
def test_a_notebook_shows_tables_and_charts(raw_model, pairs):
    assert raw_model._repr_html_().count("<svg") == 1  # its eight rows give no score
    assert zhaiyao.train(pairs[:10], steps=1)._repr_html_().count('id="verdict"') == 1
    assert "50.0" in zhaiyao.rouge(["我爱北京"], ["我爱上海"])._repr_html_()
    assert "Median" in zhaiyao.check(pairs[:50])._repr_html_()
    assert "lead (first" in unescape(zhaiyao.evaluate(raw_model, pairs[:9])._repr_html_())


@pytest.mark.slow
def test_the_report_lists_each_setting_with_its_origin(pairs, tiny):
    def listed(path):
        lines = page_of(path).find(".//details/pre").text.splitlines()
        return dict(re.split(" +# ", line) for line in lines)

    Path("my.toml").write_text("[model]\ndropout = 0.3")
    model = zhaiyao.train(pairs[:20], "m", steps=1, config="my.toml", settings=tiny)
    origins = listed("m/report.html")
    assert len(origins) == len(model.settings.flat())
    assert origins["model.layer=lstm"] == "default"
    assert origins["model.copying=true"] == "preset pointer"
    assert origins[f"text.max_source={model.settings.text.max_source}"] == "data"
    assert origins["model.dropout=0.3"] == "config file"
    assert origins["training.steps=1"] == "arguments"

    zhaiyao.evaluate("m", pairs[:4], report="r.html")
    assert listed("r.html")["model.dropout=0.3"] == "saved model"
