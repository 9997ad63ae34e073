"""`check`: statistics of a table, and its problems, before training on it."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import numpy as np

from zhaiyao.config.resolving import UserSettings
from zhaiyao.config.tasks import Task
from zhaiyao.data.codec_building import initial_settings
from zhaiyao.data.findings import SAMPLE
from zhaiyao.data.options import DataOptions
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.data.preparation import preview_truncations
from zhaiyao.data.several import by_table
from zhaiyao.evaluation.evaluator import Evaluator
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.progress import reporting, reporting_only
from zhaiyao.results import Checked, DataProgress, Lengths, OnProgress, ignore_progress
from zhaiyao.tables.options import ColumnNames, Columns
from zhaiyao.tables.reading import Data
from zhaiyao.text.overlap import copied_fraction
from zhaiyao.text.units import choose_unit, count_units


def check(
    data: Data,
    *,
    valid: Data | None = None,
    source: ColumnNames = None,
    target: ColumnNames = None,
    sheet: str | None = None,
    valid_sheet: str | None = None,
    target_file: str | Path | None = None,
    valid_target_file: str | Path | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    task: Task | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Checked:
    """Describe the rows as `train` would read them with these arguments, and say what is wrong."""
    arguments = dict(locals())
    resolved = initial_settings(UserSettings.from_arguments(arguments))
    inputs = DataOptions.from_arguments(arguments).for_model(resolved.task, Columns())
    with reporting(on_progress), reporting_only(DataProgress):
        loaded = inputs.read(resolved.task, keep=False)
        rows, valid_pairs = loaded.rows, loaded.valid
        pairs, findings, sample = rows.pairs, rows.findings, rows.pairs.sample(SAMPLE)
        lengths, copyable, baselines = _lengths(pairs, sample), None, {}
        if resolved.task.is_seq2seq:
            targets, sources = [p.targets[0] for p in sample], [p.source for p in sample]
            copyable = 100 * copied_fraction(targets, sources, choose_unit(targets))
            baselines = Evaluator(Pairs.of(sample), Scorer.of(None, resolved.task)).baselines(
                resolved.task
            )
            findings += by_table(preview_truncations(pairs, resolved), loaded.parts)
    return Checked(
        rows=len(pairs),
        valid_rows=len(valid_pairs) if valid_pairs else None,
        source=list(rows.columns.source),
        target=list(rows.columns.target),
        lengths=lengths,
        copyable=copyable,
        baselines=baselines,
        findings=sorted(findings, key=lambda finding: not finding.serious),
    )


def _lengths(pairs: Pairs, sample: list[Pair]) -> dict[str, Lengths]:
    """Return length percentiles by side. The sample chooses the unit: characters or words."""
    sides = zip(*((pair.source, *pair.targets) for pair in sample), strict=True)
    units = list(map(choose_unit, sides))
    rows = (map(count_units, (pair.source, *pair.targets), units) for pair in pairs)
    counts = np.fromiter(chain.from_iterable(rows), np.int32).reshape(-1, len(units))
    percentiles = np.percentile(
        counts, [0, 10, 50, 90, 99, 100], axis=0, method="higher"
    ).T.tolist()
    named = zip(("source", "target"), units, percentiles, strict=False)
    return {side: Lengths(unit, *figures) for side, unit, figures in named}
