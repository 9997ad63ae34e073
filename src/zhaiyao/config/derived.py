"""Defaults that are derived from a pretrained model, the GPU, or the size of the data."""

import math

from zhaiyao.config.resolving import Layer, UserSettings
from zhaiyao.config.settings import Settings
from zhaiyao.config.tasks import Task
from zhaiyao.i18n import N_

_T5_LEARNING_RATE = 0.0004  # T5's weights are large, and need steps to match

_GPU_MIN_STEPS_PER_EPOCH = 500
_GPU_MAX_BATCH_SIZE = 256
_GPU_TOKENS_PER_GB = 8192

_TOKENS_PER_SECOND = 100_000  # on two typical cores. It is assumed, so that runs are reproducible
_LARGE_CORPUS_TOKENS = 2_000_000
_LARGER_MODEL = {"embedding": 128, "decoder": 256, "sampled_softmax": 500, "learning_rate": 0.006}
_REGULARISED = {"dropout": 0.25, "token_dropout": 0.1, "weight_decay": 0.15}
_EPOCHS_THAT_OVERFIT = 5
_DEFAULT_EPOCHS, _MIN_STEPS = 14, 400

_STARTER_BATCH_SIZE, _STARTER_LEARNING_RATE = 16, 0.003
TITLE_LENGTH = 32  # characters: targets that are no longer on average are titles
_TITLE_SOURCE = 384  # a title seldom needs more of its source
_FEW_ROWS, _MANY_SUMMARIES = 400, {"learning_rate": 0.004, "dropout": 0.3}
_TITLE_EPOCHS = {50: 12, 2000: 5, math.inf: 4}  # by the most rows
_SUMMARY_EPOCHS = {50: 12, _FEW_ROWS: 6, math.inf: 10}


def for_pretrained(model_type: str, task: object) -> Layer:
    """Return the defaults for a Hugging Face `model_type`, given any task that the user named."""
    values: dict[str, object] = {"learning_rate": _T5_LEARNING_RATE} if "t5" in model_type else {}
    if task == Task.TRANSLATE or (model_type == "marian" and task is None):
        values |= {"task": Task.TRANSLATE, "cut": "end", "no_repeat_ngram": 0, "whole_codes": False}
    return Layer(N_("pretrained model"), values)


def for_gpus(rows: int, gigabytes: float, gpus: int, settings: Settings) -> Layer:
    """Return the largest batches that fit `gpus` of `gigabytes` each, and leave enough steps."""
    training = settings.training
    power_of_two = 2 ** max((rows // _GPU_MIN_STEPS_PER_EPOCH).bit_length() - 1, 0)
    size = max(min(power_of_two, _GPU_MAX_BATCH_SIZE * gpus), training.batch_size)
    tokens = min(
        size * training.batch_tokens // training.batch_size, gigabytes * gpus * _GPU_TOKENS_PER_GB
    )
    values = {
        "training.batch_size": size,
        "training.batch_tokens": max(int(tokens), training.batch_tokens),
        "decoding.batch_size": _GPU_MAX_BATCH_SIZE,
    }
    return Layer("GPU", values)


def for_rows(rows: int, tokens: int, settings: Settings) -> Layer:
    """Return the default summarizer's size, regularisation and epochs, for the data and budget.

    `rows` and `tokens` are those of one epoch.
    """
    training, values = settings.training, dict[str, object]()
    steps_per_epoch = math.ceil(rows / training.batch_size / training.accumulate)
    max_epochs = min(training.epochs or math.inf, (training.steps or math.inf) / steps_per_epoch)
    epochs = min(max_epochs, (training.time or math.inf) * _TOKENS_PER_SECOND / max(tokens, 1))
    is_large = tokens >= _LARGE_CORPUS_TOKENS and epochs * tokens >= 4 * _LARGE_CORPUS_TOKENS
    if is_large:
        values |= _LARGER_MODEL
    if epochs >= _EPOCHS_THAT_OVERFIT:
        values |= _REGULARISED | ({"dropout": 0.2} if is_large else {})
    if max_epochs == math.inf and training.patience:
        # Linear decay over a fixed number of epochs beats halving the rate on a plateau.
        values["epochs"] = max(_DEFAULT_EPOCHS, math.ceil(_MIN_STEPS / steps_per_epoch))
    return Layer(N_("data size"), values)


def for_starter(rows: int, target_length: float, user: UserSettings) -> Layer:
    """Return the defaults for fine-tuning the starter: a few epochs at a low rate.

    `target_length` is the targets' mean, in characters.
    """
    values: dict[str, object] = {
        "training.batch_size": _STARTER_BATCH_SIZE,
        "learning_rate": _STARTER_LEARNING_RATE,
        "warmup": 5,
    }
    is_title = target_length <= TITLE_LENGTH
    if is_title:
        values["max_source"] = _TITLE_SOURCE
    elif rows > _FEW_ROWS:
        values |= _MANY_SUMMARIES
    if "training.steps" not in user.values:
        epochs = _TITLE_EPOCHS if is_title else _SUMMARY_EPOCHS
        values["epochs"] = next(count for most, count in epochs.items() if rows <= most)
    return Layer(N_("starter"), values)
