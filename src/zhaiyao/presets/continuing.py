"""The settings of a run that goes on from a checkpoint or from a model, and what may change."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from zhaiyao.config import Settings
from zhaiyao.errors import InputError

Resolve: TypeAlias = Callable[[Settings], Settings]
"""Lays what the user gave over some settings."""

_BUDGET = "time", "epochs", "steps", "patience", "checkpoint_every"
_FITTED = "max_source", "max_target", "max_length", "no_repeat_ngram"
_ADJUSTABLE = (
    "min_rows min_count max_vocabulary max_source max_target cut coverage_loss dropout dropout_on "
    "token_dropout label_smoothing sampled_softmax"
).split()


def resumed_settings(asked: Settings, current: Settings, resolve: Resolve) -> Settings:
    """Return a run's `current` settings with any new budget. It first `asked` for the others."""
    before = asked.changed(training=current.training)
    wanted = resolve(before)
    for _, key, old, new in _differences(before, wanted):
        if key not in _BUDGET:
            raise InputError(
                f"--resume can change only the budget, and this run has {key}={old}, not {new}. "
                "To train its model with other settings, name it with --start-from."
            )
    return current.changed(training=wanted.training)


def inherited_settings(earlier: Settings, resolve: Resolve) -> Settings:
    """Return an earlier model's settings, less its budget and what was fitted to its data."""
    values = earlier.model_dump()
    for section in ("text", "training", "decoding"):
        values[section] |= dict.fromkeys(values[section].keys() & {*_BUDGET[:3], *_FITTED})
    if earlier.decoding.no_repeat_ngram == 0:
        values["decoding"]["no_repeat_ngram"] = 0
    if earlier.task == "summarize" and (earlier.model.copying or earlier.model.pretrained):
        values["decoding"]["whole_codes"] = None
    if earlier.decoding.tune:
        values["decoding"] |= {"consensus": 0, "length_penalty": 1}
    values["model"] |= {"vectors": None, "freeze_vectors": False}
    before = Settings.checked(values)
    wanted = resolve(before)
    for section, key, old, new in _differences(before, wanted):
        if section not in ("training", "decoding") and key not in _ADJUSTABLE:
            raise InputError(
                f"--start-from keeps a model's task, tokens and network, and it has {key}={old}, "
                f"not {new}."
            )
    return wanted


def _differences(old: Settings, new: Settings) -> Iterator[tuple[str, str, object, object]]:
    if old.task != new.task:
        yield "", "task", old.task, new.task
    for section in ("text", "model", "training", "decoding"):
        for key, value in getattr(old, section):
            if value != (other := getattr(getattr(new, section), key)):
                yield section, key, value, other
