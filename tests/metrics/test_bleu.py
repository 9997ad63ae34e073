import json
import unicodedata
from pathlib import Path

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

import zhaiyao
from zhaiyao import InputError, bleu
from zhaiyao.metrics.scoring import Scorer


def test_the_command_equals_sacrebleu_with_a_missing_reference(run):
    files = {
        "outputs": ["The pump leaks a little.", "", "Please change the fan belt now."],
        "first": ["The pump leaks a lot.", "It rattles.", "Change the fan belt now."],
        "second": ["That pump leaks a little.", "It shakes.", ""],
    }
    for name, lines in files.items():
        Path(name).write_text("".join(f"{line}\n" for line in lines))
    outputs, references = files["outputs"], [files["first"], [*files["second"][:2], None]]
    scores = json.loads(run("score", *files, "--metric", "bleu", "--metric", "chrf", "--json").out)
    assert scores.keys() == {"rows", "bleu", "chrf", "signature"}
    assert scores["bleu"] == sacrebleu.corpus_bleu(outputs, references).score
    assert scores["chrf"] == sacrebleu.corpus_chrf(outputs, references).score
    assert "case:mixed|eff:no|tok:13a" in scores["signature"]


@pytest.mark.parametrize("text", ["今天天气很好", "你好", "Go."])
def test_identical_text_scores_100_with_no_flag(text):
    assert bleu([text], [[text]]).values == pytest.approx({"bleu": 100, "chrf": 100, "bleu_k": 100})


def test_empty_outputs_score_0():
    assert set(bleu(["", ""], [["今天天气很好"], [""]]).values.values()) == {0}


def test_the_recipes_bleu_k():
    output, reference = "je suis chez vous retard retard ?", "je suis chez moi ."
    assert bleu([output], [[reference]]).bleu_k == pytest.approx(49.7429, abs=1e-4)
    assert bleu(["a b"], ["a c d e"], k=1).bleu_k == pytest.approx(26.013, abs=1e-3)


def test_case_counts_unless_it_is_turned_off():
    rows = ["va vite chez toi !"], [["Va vite chez Toi !"]]
    lowered = bleu(*rows, lowercase=True)
    assert bleu(*rows).bleu < 50 < 99.9 < lowered.bleu
    assert "case:lc" in lowered.signature


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("blue", {}, "no metric blue"),
        ("bleu", {"stem": True}, "for --metric rouge"),
        ("bleu", {"k": 3}, "--k"),
    ],
)
def test_options_that_do_not_apply_are_refused(metric, options, message):
    with pytest.raises(InputError, match=message):
        Scorer.of(metric, **options)


sentence = st.lists(st.sampled_from("a b cd . E".split()), min_size=4, max_size=9).map(" ".join)


@given(st.lists(st.tuples(sentence, sentence), min_size=1, max_size=4))
@pytest.mark.slow
def test_any_rows_agree_with_sacrebleu_in_any_order(rows):
    ours, theirs = zip(*rows, strict=True)
    found = zhaiyao.bleu(ours, theirs)
    assert found.bleu == pytest.approx(sacrebleu.corpus_bleu(ours, [theirs]).score)
    assert found.values == pytest.approx(zhaiyao.bleu(ours[::-1], theirs[::-1]).values)
    assert all(0 <= value <= 100 for value in found.values.values())


@pytest.mark.parametrize(
    ("output", "reference"),
    [
        ("きょうはあめがふっています", "きょうはゆきがふっています"),
        ("วันนี้ฝนตกหนักมาก", "วันนี้ฝนตกหนักจัง"),
    ],
)
def test_bleu_counts_the_characters_of_japanese_and_thai(output, reference):
    scores = zhaiyao.bleu([output], [reference])
    assert (50 < scores.bleu < 90, "tok:char" in scores.signature) == (True, True)


def test_texts_that_look_alike_score_alike():
    for text in "ทำน้ำแข็งตอนค่ำ", "がんばってください", "déjà vu à la fenêtre":
        apart = unicodedata.normalize("NFKD", text)
        assert zhaiyao.bleu([text], [apart]).bleu == pytest.approx(100)
        assert zhaiyao.rouge([text], [apart]).rouge2 == 100
