"""The record of its training that a model folder keeps. The model works without it."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from zhaiyao.results import RunSummary, Scores, Validation
from zhaiyao.store.files import HISTORY, checksum, read_config, read_inside, to_json
from zhaiyao.store.migrations import migrate_validation

SUMMARY = "training.json"


def summary_files(run: RunSummary, identity: str) -> dict[str, bytes]:
    """Return the contents, by file name, that record the run of the model with this identity."""
    scores = run.validation
    summary = {
        "model": identity,
        **{key: getattr(run, key) for key in ("steps", "epochs", "seconds", "rows", "stopped")},
        "problems": run.problems,
        "validation": scores and {f.name: getattr(scores, f.name) for f in fields(Scores)},
        "losses": [_nan_as_null(round(loss, 4)) for loss in run.losses],
    }
    lines = (asdict(v) | {"train_loss": _nan_as_null(v.train_loss)} for v in run.history)
    return {HISTORY: b"".join(to_json(line) + b"\n" for line in lines), SUMMARY: to_json(summary)}


def read_run_summary(path: Path, identity: str) -> RunSummary | None:
    """Return the run of the model with this identity, or None if the folder has no record of it."""
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        if checksum(to_json(read_config(path))) == identity:
            saved = read_inside(path / HISTORY).splitlines()
            lines = map(migrate_validation, map(json.loads, saved))
            history = [line | {"train_loss": _null_as_nan(line["train_loss"])} for line in lines]
            summary = _read_summary(path, identity) or _from_history(history)
            return TypeAdapter(RunSummary).validate_python({**summary, "history": history})
    return None


def _read_summary(path: Path, identity: str) -> dict[str, Any] | None:
    with suppress(ValueError):
        summary: dict[str, Any] = json.loads(read_inside(path / SUMMARY))
        if summary.pop("model") == identity:
            return summary | {"losses": list(map(_null_as_nan, summary["losses"]))}
    return None


def _from_history(lines: list[dict[str, Any]]) -> Mapping[str, Any]:
    """Return what the validations alone show. Older releases saved nothing else."""
    history = [Validation(**line) for line in lines]
    if not history:
        raise ValueError("nothing was validated")
    last = history[-1]
    kept = next((validation for validation in reversed(history) if validation.best), last)
    return {
        "steps": last.step,
        "epochs": last.epoch,
        "seconds": last.seconds,
        "problems": kept.symptoms,
    }


def _nan_as_null(value: float) -> float | None:
    return value if math.isfinite(value) else None  # JSON has no NaN


def _null_as_nan(value: float | None) -> float:
    return math.nan if value is None else value
