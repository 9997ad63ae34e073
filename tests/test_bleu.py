import json
from pathlib import Path

import pytest
import sacrebleu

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
