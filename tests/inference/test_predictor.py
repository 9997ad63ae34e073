import random
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
import torch

import zhaiyao
from zhaiyao import InputError
from zhaiyao.data.codec import Source
from zhaiyao.inference.decoding import BatchDecoder, _batches
from zhaiyao.search.rules import Rules


@pytest.mark.slow
def test_the_default_model_learns_the_sample(model, new_pairs):
    result = zhaiyao.evaluate(model, new_pairs)
    lead, textrank = result.baselines.values()
    assert result.rougeL > 85 > 60 > max(lead.rougeL, textrank.rougeL)
    assert (result.rows, result.cautions) == (200, [])


@pytest.mark.slow
def test_an_oov_name_is_copied(pairs):
    rare = map(chr, range(0x3400, 0x4DB5))
    names = ("".join(islice(rare, 2 + i % 3)) for i in range(len(pairs)))
    rows = [
        [re.sub(r"(?<![A-Z])(?=[A-Z]{2}\d)", name, text) for text in pair]
        for pair, name in zip(pairs, names, strict=True)
        if "万公里" in pair[0]
    ]
    model = zhaiyao.train(rows, steps=120, device="cpu")
    assert {"帕", "萨"}.isdisjoint(model.codec.vocabulary.tokens)
    note = (
        "一辆帕萨特EA888因怠速抖动进厂，已行驶9万公里。技师确认点火线圈老化漏电。当天下午完成更换。"
    )
    assert "帕萨特EA888" in model.predict([note])[0]


def test_a_barely_trained_model_generates_text_for_every_input(raw_model, new_pairs):
    texts = [source for source, _ in new_pairs[:20]] + ["。", "a", "<s>", "\u3000x\u3000y", "\0"]
    for text, summary in zip(texts, raw_model.predict(texts, beam=5), strict=True):
        assert summary.strip()
        assert set(summary) <= {*text, *raw_model.codec.vocabulary.tokens}


@pytest.mark.slow
def test_batch_size_and_order_change_nothing(model, new_pairs):
    rng = random.Random(0)
    texts = [source[: rng.randint(5, 120)] for source, _ in new_pairs]
    expected = dict(zip(texts, model.predict(texts, batch_size=64), strict=True))
    for size in (1, 7):
        rng.shuffle(texts)
        assert model.predict(texts, batch_size=size) == [expected[text] for text in texts]


def test_a_blank_row_gives_a_blank_result(model):
    for predictor in (model, zhaiyao.load("lead")):
        assert list(map(bool, predictor.predict(["甲", " ", "乙", None]))) == [1, 0, 1, 0]
        assert predictor.predict([]) == []


def test_markup_nul_and_half_a_pair_are_only_text(model):
    note = "一辆<s>[/b]\0\ud83d轿车因怠速抖动进厂。技师确认点火线圈老化漏电。"
    assert "怠速抖动" in model.predict([note])[0]


@pytest.mark.slow
@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize("which", ["model", "raw_model"])
def test_length_limits_and_ngram_blocking_are_obeyed(request, new_pairs, which, beam):
    predictor, texts = request.getfixturevalue(which), [source for source, _ in new_pairs[:12]]
    assert all(1 <= len(text) <= 5 for text in predictor.predict(texts, beam=beam, max_length=5))
    for text in predictor.predict(texts, beam=beam, min_length=70, no_repeat_ngram=2):
        assert len(text) >= 70
        assert len({text[i : i + 2] for i in range(len(text) - 1)}) == len(text) - 1


@pytest.mark.slow
def test_n_best_are_distinct_and_start_with_the_prediction(model, new_pairs):
    texts = [source for source, _ in new_pairs[:10]]
    ranked = model.predict_n_best(texts, 3)
    assert [row[0] for row in ranked] == model.predict(texts)
    assert all(len(set(row)) == 3 for row in ranked)
    assert all(model.predict_n_best(texts[:1], 9)[0])


def test_a_huge_row_is_cut_and_named(model, caplog):
    assert all(model.predict(["怠速抖动", "很长。" * 17_000]))
    assert "Cut 1 source of 2" in caplog.text
    assert "row 2." in caplog.text


def test_wrong_options_are_refused(model):
    for options, message in [
        ({"beem": 2}, "Did you mean beam"),
        ({"beam": 0}, "beam cannot be 0"),
        ({"beam": 10**6}, "256"),
        ({"min_length": 9, "max_length": 3}, "above"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(["甲"], **options)
    with pytest.raises(InputError, match="beam of 2"):
        model.predict_n_best(["甲"], 3, beam=2)
    with pytest.raises(InputError, match="list of texts"):
        model.predict("甲乙")


@pytest.mark.slow
def test_sampling_is_seeded_by_the_row_and_gives_way_to_a_beam(raw_model, new_pairs):
    texts = [source for source, _ in new_pairs[:12]]
    drawn = raw_model.predict(texts, top_k=20)
    assert raw_model.predict(texts[::-1], temperature=1, top_k=20, batch_size=5) == drawn[::-1]
    assert raw_model.predict(texts, top_k=20, seed=1) != drawn != raw_model.predict(texts)
    assert len(set(raw_model.predict_n_best(texts[:1], 3, temperature=1)[0])) == 3


@pytest.mark.slow
def test_parallel_batches_give_the_same_text_and_restore_torchs_threads(folder, new_pairs):
    texts, before = [source for source, _ in new_pairs], torch.get_num_threads()
    found = []
    try:
        for threads in 1, 2:
            torch.set_num_threads(threads)
            found.append(zhaiyao.load(folder, "cpu").predict(texts))
            with ThreadPoolExecutor(1) as fresh:
                assert fresh.submit(torch.get_num_threads).result() == threads
    finally:
        torch.set_num_threads(before)
    assert found[0] == found[1]


@pytest.mark.parametrize(("beam", "length", "rows"), [(4, 48, 31), (256, 48, 1), (4, 4096, 16)])
def test_long_sources_wide_beams_and_long_outputs_make_small_batches(model, beam, length, rows):
    settings = model.decoding.changed(beam=beam, batch_size=10**6)
    most = BatchDecoder(model.backend, model.codec)._max_batch_rows(
        settings, Rules(settings, length)
    )
    batches = _batches([Source([0] * 1024, [])] * 100, most, beam)
    assert max(map(len, batches)) == rows
