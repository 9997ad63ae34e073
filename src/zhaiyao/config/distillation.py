"""The settings of a student's two stages: on a teacher's rows, and then on a person's."""

import math

from zhaiyao.config.resolving import ARGUMENTS, CONFIG_FILE, Layer, UserSettings
from zhaiyao.config.settings import Settings
from zhaiyao.i18n import N_

_FIRST_SHARE = 0.7  # of a time budget. The second stage and its trial share the rest
_FIRST_VALID_ROWS = 32  # they only tell when to stop
_FIRST_ONLY = "training.epochs", "training.steps"
_BATCH_SIZE, _WARMUP = 16, 2
_EPOCHS, _MIN_STEPS, _LIGHT_EPOCHS = 5, 24, 2
_FEW_ROWS, _MBR_SAMPLES = 50, 16  # from so many rows on, the decoding is tuned
_SEARCH = "decoding.beam", "decoding.temperature", "decoding.length_penalty"
_LIGHT_RATE = 0.1  # of the first stage's


def stages(user: UserSettings, settings: Settings) -> tuple[UserSettings, UserSettings]:
    """Return the user's settings for each stage. The second inherits the rest from the first."""
    first = {"training.valid_rows": _FIRST_VALID_ROWS, **user.values, "decoding.tune": False}
    second = {name: value for name, value in user.values.items() if name not in _FIRST_ONLY}
    if "training.time" in user.values and (seconds := settings.training.time):
        first["training.time"] = _FIRST_SHARE * seconds
        second["training.time"] = (1 - _FIRST_SHARE) * seconds / 2
    return UserSettings(user.preset, overrides=first), UserSettings(overrides=second)


def for_student(student: Settings, asked: Settings, rows: int, is_light: bool) -> Layer:
    """Return the second stage's defaults.

    Args:
        student: the settings of the first stage.
        asked: those of the whole job.
        rows: the number of the person's rows.
        is_light: whether to move the weights only a little.
    """
    batch_size = min(student.training.batch_size, _BATCH_SIZE)
    epochs = max(_EPOCHS, _MIN_STEPS // math.ceil(rows / batch_size))
    values = {
        "epochs": _LIGHT_EPOCHS if is_light else epochs,
        "training.batch_size": batch_size,
        "learning_rate": student.training.learning_rate * (_LIGHT_RATE if is_light else 1),
        "warmup": _WARMUP,
        "max_source": student.text.max_source,
        "valid_rows": asked.training.valid_rows,
        "tune": asked.decoding.tune,
    }
    # MBR decoding suits a Chinese student, and so few rows could not show it by tuning.
    is_chosen = any(asked.origins.get(name) in (ARGUMENTS, CONFIG_FILE) for name in _SEARCH)
    is_chinese = student.text.tokens == "characters"
    if is_chinese and asked.decoding.tune and rows < _FEW_ROWS and not is_chosen:
        values["consensus"] = _MBR_SAMPLES
    return Layer(N_("after the teacher's rows"), values)
