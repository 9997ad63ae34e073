import json

import pytest

import zhaiyao

HEADER = ("正文", "摘要")


def findings(data, **options):
    return {finding.kind: finding for finding in zhaiyao.check(data, **options).findings}


@pytest.mark.slow
def test_clean_rows_are_described_and_nothing_is_found(run, pairs, save_csv):
    path = save_csv("a.csv", [HEADER, *pairs])
    checked = zhaiyao.check(path)
    lengths = sorted(len("".join(target.split())) for _, target in pairs)
    target = checked.lengths["target"]
    assert (target.least, target.median, target.most) == (lengths[0], lengths[600], lengths[-1])
    assert (checked.rows, checked.source, checked.findings) == (1200, ["正文"], [])
    assert "Nothing looks wrong" in run("check", path).out


def test_what_can_be_copied_and_the_baseline():
    rows = [("甲乙丙丁戊己", "甲乙子丑"), ("庚辛壬癸天地", "庚辛壬寅")]
    checked = zhaiyao.check(rows)
    assert checked.copyable == 62.5
    assert checked.baselines["lead (first 4 characters)"].rouge1 == 62.5


@pytest.mark.slow
def test_each_fault_is_found_with_its_rows_in_the_file(run, pairs, save_csv):
    rows = [["一月的记录"], HEADER, *map(list, pairs[:400])]
    rows[2][1], rows[3][1] = "", "#N/A"
    rows[5] = rows[4]
    rows[7][0] = rows[6][0]
    rows[8][0] = rows[8][0].encode().decode("gbk", "replace")
    rows[9] = rows[9][::-1]
    rows[10][0] *= 40
    rows[11] = HEADER
    for row in rows[20:26]:
        row[1] = "随时联系"
    valid = save_csv("b.csv", [HEADER, pairs[500], pairs[100], ("只有正文", "")])
    status, out, _ = run("check", save_csv("a.csv", rows), "--valid", valid, "--json")
    found = json.loads(out)["findings"]
    assert status == 0
    assert all(finding["message"] and finding["remedy"] for finding in found)
    assert {(f["kind"], "table" in f): f["rows"] for f in found} == {
        ("empty", False): [3, 4],
        ("duplicate", False): [6],
        ("conflict", False): [7, 8],
        ("garbled", False): [9],
        ("long target", False): [10],
        ("cut target", False): [10],
        ("cut source", False): [11],
        ("header", False): [12],
        ("stock target", False): [21, 22, 23, 24, 25, 26],
        ("overlap", True): [3],
        ("empty", True): [4],
    }
    assert "See rows 7, 8." in run("check", "a.csv").out


def test_swapped_columns_are_found_before_training_too(pairs, tiny, caplog):
    swapped = [pair[::-1] for pair in pairs[:40]]
    assert findings(swapped)["swapped"].serious
    assert "swapped" not in findings(swapped, task="translate")
    zhaiyao.train(swapped, steps=1, settings=tiny)
    assert "The columns look swapped" in caplog.text


def test_a_column_that_has_slipped_by_a_row(pairs):
    sources, targets = zip(*pairs[:101], strict=True)
    assert "unrelated" in findings(zip(sources, targets[1:], strict=False))
    assert findings(pairs[:101]).keys() == {"few rows"}


def test_cuts_follow_the_settings_and_a_language_model_has_no_targets(pairs):
    cut = findings(pairs[:9], settings={"max_source": 5})["cut source"]
    assert (cut.rows, cut.serious) == (list(range(1, 10)), True)
    checked = zhaiyao.check(["一行", "两行", "一行"], task="lm")
    assert (list(checked.lengths), checked.copyable) == (["source"], None)
    assert [(finding.kind, finding.rows) for finding in checked.findings] == [("duplicate", [3])]
