"""Decoding settings that are fitted to the targets."""

import zhaiyao


def test_whole_codes_is_fitted_again_for_new_rows(pairs, tiny):
    free = [(source, f"共{i}元") for i, (source, _) in enumerate(pairs[:30])]
    first = zhaiyao.train(free, steps=1, settings=tiny)
    second = zhaiyao.train(pairs[:30], steps=1, start_from=first)
    assert (first.decoding.whole_codes, second.decoding.whole_codes) == (False, True)


def test_ngram_blocking_allows_the_repeats_that_targets_have(tiny):
    def size(target):
        rows = [(f"第{i}条", target) for i in range(20)]
        return zhaiyao.train(rows, steps=1, settings=tiny).decoding.no_repeat_ngram

    assert (size("甲乙丙丁"), size("甲乙丙丁戊己庚和甲乙丙丁戊己庚")) == (6, 8)
