"""Runs that start from an earlier model."""

import pytest

import zhaiyao
from tests.helpers import SAVED_MODELS, held_out
from zhaiyao import InputError


@pytest.mark.slow
def test_a_model_learns_new_rows_without_losing_the_old(folder, model, new_pairs):
    rows = [(source, f"鼎{target}") for source, target in new_pairs]
    untouched = zhaiyao.train(rows, start_from=folder, steps=1, settings={"learning_rate": 1e-9})
    assert zhaiyao.evaluate(untouched, new_pairs).rougeL > 85
    tuned = zhaiyao.train(rows, "m", start_from=model, steps=60)
    assert "鼎" not in model.codec.vocabulary.tokens
    assert tuned.predict([rows[0][0]])[0].startswith("鼎")
    assert tuned.training.validation.rougeL > 85
    assert set(model.seen.sources) < set(zhaiyao.load("m").seen.sources)
    with pytest.raises(InputError, match="it has decoder=128, not 8"):
        zhaiyao.train(rows, start_from=model, settings={"decoder": 8})


@pytest.mark.parametrize("name", ["1-subwords", "2-context", "2-transformer"])
def test_any_saved_model_can_be_fine_tuned(name, rows):
    earlier = zhaiyao.load(SAVED_MODELS / name)
    settings = {"learning_rate": 1e-9}
    network = zhaiyao.train(rows, start_from=earlier, steps=1, settings=settings).backend.network
    old = earlier.backend.network
    for new, kept in zip(network.decoder.parameters(), old.decoder.parameters(), strict=True):
        assert new.allclose(kept, atol=1e-6)
    assert len(network.embedding.tokens) > len(old.embedding.tokens)


@pytest.mark.slow
def test_a_fine_tuned_model_is_validated_on_rows_it_never_trained_on(pairs, tiny):
    first = zhaiyao.train(pairs[:100], "a", steps=1, settings=tiny | {"valid_rows": 99})
    second = zhaiyao.train(pairs[:120][::-1], "b", steps=1, start_from="a")
    third = zhaiyao.train(pairs[:120], steps=1, start_from="b", seed=5)
    for model in second, third:
        validation = model.training.validation
        assert (validation.rows, validation.seen_in_training) == (12, 0)
        assert held_out(first) < held_out(model)
