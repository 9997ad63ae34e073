"""The tables of `fill`: which rows it learns from, which it fills in, and how it writes them."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.config.tasks import Task
from zhaiyao.data.labels import Layout, read_layout
from zhaiyao.data.options import DataOptions
from zhaiyao.data.rows import targets_of
from zhaiyao.data.several import read_each
from zhaiyao.distributed.launch import get_process_group
from zhaiyao.errors import InputError, log, warn_of
from zhaiyao.i18n import _
from zhaiyao.inference.jobs import DecodeJob, Outputs
from zhaiyao.inference.predictor import Predictor
from zhaiyao.inference.sharding import run_decode_worker
from zhaiyao.results import Finding, Prediction, Reason, RowCounts
from zhaiyao.results.reasons import wordings_of
from zhaiyao.tables.cells import plain_text
from zhaiyao.tables.columns import column_labels, find_column
from zhaiyao.tables.names import DETAILS, PREDICTION, name_key
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.reading import input_files, read_table
from zhaiyao.tables.review.refilling import write_filled
from zhaiyao.tables.review.states import State
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import check_output, write_predictions
from zhaiyao.workflows.table_prediction import TablePrediction, jobs_of


@dataclass(frozen=True)
class _Source:
    """One table, with each row's source text, and the numbers of the rows that have a target."""

    table: Table
    layout: Layout
    texts: dict[int, str]
    with_target: set[int]

    @classmethod
    def read(cls, inputs: DataOptions, options: ReadOptions) -> "_Source":
        table = read_table(inputs.data, options).in_memory()
        layout = read_layout(table, options, needs_targets=False)
        texts = dict(zip(table.numbers, table.texts(layout.source), strict=True))
        targets = zip(table.numbers, targets_of(table, layout.target), strict=True)
        return cls(table, layout, texts, {number for number, some in targets if some})

    @property
    def columns(self) -> Columns:
        return column_labels(self.table, self.layout.source, self.layout.target)

    def labelled(self, labels: Mapping[int, str]) -> list[int]:
        """Return the numbers of the rows that have a source, and a target or one of `labels`."""
        return [
            n for n, text in self.texts.items() if text and (n in self.with_target or n in labels)
        ]


class FillTables:
    """The tables to learn from. The last of them is also the one to fill in.

    Attributes:
        table: that last one.
        jobs: one for each of its rows. That of a row which is not to be filled in is blank.
    """

    def __init__(self, inputs: DataOptions, task: Task, keep_column: str | int | None) -> None:
        if not task.is_seq2seq:
            raise InputError(
                _("A language model has no targets to fill in. Use train and predict.")
            )
        self._inputs, tables = inputs, inputs.tables
        self._stamps = {file: _stamp(file) for file in input_files(inputs.data, ReadOptions())}
        self._sources = read_each(
            [table.read_options for table in tables],
            lambda i, options: _Source.read(tables[i], options),
            lambda source: source.columns,
        )
        self._last = last = self._sources[-1]
        self.table, reviews = last.table, last.layout.reviews
        for source in self._sources:
            warn_of(source.layout.reviews.findings)
        texts = [
            text if number not in last.with_target and reviews.is_open(number) else ""
            for number, text in last.texts.items()
        ]
        if not any(texts):
            raise InputError(
                _(
                    "Every text in {table} has a target or a prediction to keep, so there is none "
                    "to fill in.",
                    table=self.table.name,
                )
                if reviews.states
                else _(
                    "Every text in {table} has a target, so there is none to fill in.",
                    table=self.table.name,
                )
            )
        terms_column = None if keep_column is None else find_column(self.table, keep_column)
        self.jobs = jobs_of(self.table, texts, task, terms_column)

    @property
    def unlabelled(self) -> list[DecodeJob]:
        """The jobs of the rows to fill in."""
        return [job for job in self.jobs if job.text]

    @property
    def num_labelled(self) -> int:
        """The number of distinct sources that have a label, in all the tables."""
        return len({s.texts[n] for s in self._sources for n in s.labelled(s.layout.reviews.labels)})

    @property
    def counts(self) -> RowCounts:
        """How many rows there are of each kind."""
        labels = Counter(
            None if number in source.with_target else source.layout.reviews.states[number]
            for source in self._sources
            for number in source.labelled(source.layout.reviews.labels)
        )
        last, states = self._last, self._last.layout.reviews.states
        unlabelled = (n for n in states if last.texts[n] and n not in last.with_target)
        refreshed = sum(job.number in states for job in self.unlabelled)
        return RowCounts(
            labelled=labels[None],
            edited=labels[State.EDITED],
            checked=labels[State.CHECKED],
            unclear=sum(states[number] is State.UNCLEAR for number in unlabelled),
            refreshed=refreshed,
            new=len(self.unlabelled) - refreshed,
        )

    @property
    def taught_before(self) -> dict[int, Prediction]:
        """The guesses in `table` that an earlier round's `review` marks as a teacher's."""
        last, columns = self._last, self._last.layout.review_columns
        if columns.prediction is None or "review" not in columns.details:
            return {}
        marks, taught = wordings_of(Reason.TEACHER), {}
        for job, row in zip(self.jobs, self.table.rows, strict=True):
            reasons = plain_text(row[columns.details["review"]]).split("; ")
            if job.text and job.number in last.layout.reviews.states and reasons[0] in marks:
                taught[job.number] = Prediction(plain_text(row[columns.prediction]))
                taught[job.number].reasons = [Reason.TEACHER.value, *reasons[1:]]
        return taught

    def training_data(self) -> DataOptions:
        """Return the rows that a person has labelled, in all the tables."""
        parts: list[DataOptions] = []
        for source in self._sources:
            labels = source.layout.reviews.labels
            if (used := source.labelled(labels)) or (source is self._last and not parts):
                parts.append(self._data_of(source, set(used), labels))
        return replace(parts[-1], others=tuple(parts[:-1]))

    def taught_data(self, labels: Mapping[int, str]) -> DataOptions:
        """Return only these rows of `table`, with a teacher's labels."""
        return self._data_of(self._last, labels, {n: str(text) for n, text in labels.items()})

    def _data_of(
        self, source: _Source, used: Container[int], labels: Mapping[int, str]
    ) -> DataOptions:
        """The other rows are made blank, so that warnings give the user's own row numbers."""
        table = source.table
        blank: list[object] = [""] * table.width
        rows = [
            blank if text and number not in used else row
            for (number, text), row in zip(source.texts.items(), table.rows, strict=True)
        ]
        data, options = replace(table, rows=rows), ReadOptions(source.columns)
        return replace(self._inputs, data=data, read_options=options, labels=labels, others=())

    def check_output(self, out: Path, overwrite: bool) -> None:
        """Raise InputError if `out` must not be written. `fill`'s own output may replace itself."""
        table, inputs = self.table, self._inputs.files
        columns = self._last.layout.review_columns
        is_lossless = not table.worksheet or table.worksheet.xlsx
        if columns.checksum is not None and is_lossless and out.suffix.lower() != ".txt":
            inputs = [file for file in inputs if file not in self._stamps]
        check_output(table, out, overwrite, inputs)
        if columns.prediction is None and PREDICTION in map(name_key, table.names):
            log.info(
                _(
                    "{table} has a prediction column already. It is left as it is, and the new "
                    "predictions get another.",
                    table=table.name,
                )
            )

    def predict(
        self,
        model: Predictor,
        decoding: DecodingSettings,
        out: Path,
        confidence: bool,
        given: Mapping[int, Prediction] | None = None,
    ) -> dict[int, Prediction]:
        """Write the table, and return the predictions by row number. Only rank 0 returns any.

        The rows that have a `given` prediction keep it.
        """
        if not (process_group := get_process_group()).is_main:
            run_decode_worker(process_group, model)
            return {}
        predictions = dict(given or {})
        jobs = [job._replace(text="") if job.number in predictions else job for job in self.jobs]

        def write(outputs: Iterable[Sequence[Prediction]], path: Path) -> list[Finding]:
            rows = zip(jobs, outputs, strict=True)
            predictions.update((job.number, best) for job, (best,) in rows if job.text)
            return self.write(predictions, path, confidence)

        prediction = TablePrediction(self.table, lambda: [jobs], 1, decoding, write)
        prediction.run(model, process_group, out, details=(), on_rows=lambda outputs: None)
        return dict(sorted(predictions.items()))

    def write(
        self, predictions: Mapping[int, Prediction], out: Path, confidence: bool
    ) -> list[Finding]:
        """Write the table with these predictions as its guesses, and return any warnings."""
        last, reviews = self._last, self._last.layout.reviews
        if out.suffix.lower() == ".txt":  # it has no columns, so it gets the predictions alone
            lines: Outputs = [
                [predictions.get(number, Prediction(reviews.labels.get(number, "")))]
                for number in self.table.numbers
            ]
            return write_predictions(self.table, lines, out, DETAILS if confidence else ())
        for file, stamp in self._stamps.items():
            if out.resolve() == file.resolve() and _stamp(file) != stamp:
                raise InputError(
                    _(
                        "{path} was changed while the model trained, so it is not replaced. Run "
                        "the command again.",
                        path=out,
                    )
                )
        # The guess of a row that now has a target, or no source, is cleared.
        stale = [number for number in reviews.states if reviews.is_open(number)]
        outputs: dict[int, tuple[Prediction, str] | None] = dict.fromkeys(stale)
        outputs |= {number: (text, last.texts[number]) for number, text in predictions.items()}
        details = DETAILS if confidence else ("review",)
        return write_filled(self.table, last.layout.review_columns, outputs, details, out)


def _stamp(file: Path) -> tuple[int, int] | None:
    """Return what changes whenever a file is saved."""
    with suppress(OSError):
        status = file.stat()
        return status.st_mtime_ns, status.st_size
    return None
