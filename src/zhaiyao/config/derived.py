"""The defaults that follow from a pretrained model, the device, the rows and the time budget."""

import math

from zhaiyao.config.resolving import Layer
from zhaiyao.config.settings import Settings
from zhaiyao.config.tasks import Task

_T5_RATE = 0.0004  # T5's weights are large, and need steps to match

_TOKENS_PER_SECOND = 100_000  # on two usual cores. It is not measured, so that runs repeat
_MANY_TOKENS, _MANY_EPOCHS = 2_000_000, 5
_ENOUGH_EPOCHS, _ENOUGH_STEPS = 14, 400
_GPU_STEPS, _GPU_ROWS, _GPU_TOKENS = 500, 256, 8192  # in an epoch, for a GPU, for a gigabyte
_LARGER = {"embedding": 128, "decoder": 256, "sampled_softmax": 500, "learning_rate": 0.006}
_REGULARISED = {"dropout": 0.25, "token_dropout": 0.1, "weight_decay": 0.15}


def for_pretrained(model_type: str, task: object) -> Layer:
    """Return the defaults for a Hugging Face `model_type`, given any task that the user named."""
    changes: dict[str, object] = {"learning_rate": _T5_RATE} if "t5" in model_type else {}
    if task == Task.TRANSLATE or (model_type == "marian" and task is None):
        changes |= {
            "task": Task.TRANSLATE,
            "cut": "end",
            "no_repeat_ngram": 0,
            "whole_codes": False,
        }
    return Layer("pretrained model", changes)


def for_gpus(rows: int, gigabytes: float, count: int, settings: Settings) -> Layer:
    """Return batches for some GPUs: as large as leaves an epoch enough steps, and as fit."""
    training = settings.training
    size = min(2 ** max((rows // _GPU_STEPS).bit_length() - 1, 0), _GPU_ROWS * count)
    size = max(size, training.batch_size)
    tokens = min(
        size * training.batch_tokens // training.batch_size, gigabytes * count * _GPU_TOKENS
    )
    return Layer(
        "GPU",
        {
            "training.batch_size": size,
            "training.batch_tokens": max(int(tokens), training.batch_tokens),
            "decoding.batch_size": _GPU_ROWS,
        },
    )


def for_rows(rows: int, tokens: int, settings: Settings) -> Layer:
    """Return what the default summarizer changes for some rows, of so many tokens in all."""
    training, changes = settings.training, dict[str, object]()
    steps_an_epoch = math.ceil(rows / training.batch_size / training.accumulate)
    in_time = (training.time or math.inf) * _TOKENS_PER_SECOND
    counted = min(training.epochs or math.inf, (training.steps or math.inf) / steps_an_epoch)
    epochs = min(counted, in_time / max(tokens, 1))
    if tokens >= _MANY_TOKENS and epochs * tokens >= 4 * _MANY_TOKENS:
        changes |= _LARGER
    if epochs >= _MANY_EPOCHS:
        changes |= _REGULARISED | ({"dropout": 0.2} if changes else {})
    if counted == math.inf and training.patience:
        # A rate that falls to zero over these beats one that halves when there is no gain.
        changes["epochs"] = max(_ENOUGH_EPOCHS, math.ceil(_ENOUGH_STEPS / steps_an_epoch))
    return Layer("data size", changes)
