"""The settings of a run that resumes from a checkpoint or fine-tunes an earlier model."""

from collections.abc import Iterator, Sequence

from zhaiyao.config.resolving import Layer, UserSettings, apply_layers, resolve
from zhaiyao.config.settings import Settings
from zhaiyao.config.tasks import Task
from zhaiyao.errors import InputError
from zhaiyao.i18n import N_, _

_BUDGET = "time", "epochs", "steps", "patience", "checkpoint_every"
_REFITTED = "time", "epochs", "steps", "max_source", "max_target", "max_length", "vectors"
_ADJUSTABLE = (
    "min_rows min_count max_vocabulary max_source max_target cut coverage_loss dropout dropout_on "
    "token_dropout label_smoothing sampled_softmax"
).split()


def resumed_settings(initial: Settings, current: Settings, user: UserSettings) -> Settings:
    """Return a checkpoint's settings with the user's new budget, and refuse any other change.

    Args:
        initial: the run's settings before any were fitted to its data.
        current: the settings that it trains with.
        user: what the user gives on resuming.
    """
    before = apply_layers(initial, Layer(N_("checkpoint"), {"training": dict(current.training)}))
    budget = {}
    for name, key, old, new in _differences(before, resolve(user, before)):
        if key not in _BUDGET:
            raise InputError(
                _(
                    "--resume can change only the budget, and this run has {key}={old}, not "
                    "{new}. To train its model with other settings, name it with --start-from.",
                    key=key,
                    old=old,
                    new=new,
                )
            )
        budget[name] = new
    return apply_layers(current, Layer("--resume", budget))


def inherited_settings(
    earlier: Settings, user: UserSettings, derived: Sequence[Layer] = ()
) -> Settings:
    """Return an earlier model's settings, without its budget and what was fitted to its data."""
    reset: dict[str, object] = dict.fromkeys(_REFITTED) | {"freeze_vectors": False}
    if earlier.decoding.no_repeat_ngram:
        reset["no_repeat_ngram"] = None
    if earlier.task.condenses and (earlier.model.copying or earlier.model.family.is_pretrained):
        reset["whole_codes"] = None
    if earlier.decoding.faithful:
        reset["faithful"] = None
    if earlier.decoding.tune:
        reset |= {"consensus": 0, "length_penalty": 1, "min_confidence": 0}
    before = apply_layers(earlier, Layer("--start-from", reset))
    wanted = resolve(user, before, derived)
    for name, key, old, new in _differences(before, wanted):
        if not _is_adjustable(name):
            raise InputError(
                _(
                    "--start-from keeps a model's task, tokens and network, and it has "
                    "{key}={old}, not {new}.",
                    key=key,
                    old=old,
                    new=new,
                )
            )
    return wanted


def suits_starter(user: UserSettings) -> bool:
    """Return whether the user wants a summarizer, and has not chosen its tokens or its network."""
    return not user.preset and all(
        _is_adjustable(name) or (name, value) == ("task", Task.SUMMARIZE)
        for name, value in user.values.items()
    )


def _is_adjustable(name: str) -> bool:
    return name.startswith(("training.", "decoding.")) or name.rpartition(".")[2] in _ADJUSTABLE


def _differences(old: Settings, new: Settings) -> Iterator[tuple[str, str, object, object]]:
    """Yield the full name, short name, old value and new value of each setting that differs."""
    for (name, before), after in zip(old.flat().items(), new.flat().values(), strict=True):
        if before != after:
            yield name, name.rpartition(".")[2], before, after
