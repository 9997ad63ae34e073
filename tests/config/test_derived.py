"""Settings that follow from the data or the device."""

from tests.helpers import settings_of
from zhaiyao.config.derived import for_gpus, for_rows


def test_batches_suit_the_rows_and_the_memory_of_a_gpu():
    def sizes(rows, gigabytes, count=1, **overrides):
        fitted = for_gpus(rows, gigabytes, count, settings_of(overrides=overrides))
        training = settings_of(overrides=overrides, derived=[fitted]).training
        return training.batch_size, training.batch_tokens

    assert sizes(5000, 80) == (32, 16384)
    assert sizes(2_400_000, 80) == (256, 131_072)
    assert sizes(2_400_000, 4) == (256, 32_768)
    assert sizes(2_400_000, 80, 4) == (1024, 524_288)
    assert sizes(2_400_000, 80, **{"training.batch_size": 10})[0] == 10


def test_size_regularisation_and_epochs_fit_the_rows_and_the_budget():
    def fitted(rows, tokens, **overrides):
        changes = for_rows(rows, tokens, settings_of(overrides=overrides))
        settings = settings_of(overrides=overrides, derived=[changes])
        return settings.model.decoder, settings.model.dropout, settings.training.epochs

    assert fitted(5000, 10**6) == (128, 0.25, 14)
    assert fitted(5000, 10**6, time="20s") == (128, 0.1, 14)
    assert fitted(5000, 10**6, steps=100) == (128, 0.1, None)
    assert fitted(64, 10**4, dropout=0) == (128, 0, 200)
    assert fitted(20_000, 4 * 10**6, time="10m") == (256, 0.2, 14)
    assert fitted(20_000, 4 * 10**6, time="30s") == (128, 0.1, 14)
