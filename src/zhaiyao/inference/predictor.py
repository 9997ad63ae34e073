"""`Predictor`, the base class of every kind of model, trained or not."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeAlias

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.config.tasks import Task
from zhaiyao.data.pairs import Pair, SeenSources
from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.inference.jobs import DecodeFunction, DecodeJob, DecodeResult, Outputs
from zhaiyao.inference.journal import Journal
from zhaiyao.inference.review import review_reasons
from zhaiyao.inference.row_warnings import RowWarnings
from zhaiyao.limits import MAX_BEAM, check_lengths
from zhaiyao.progress import report
from zhaiyao.results import Prediction, RowProgress, Sending
from zhaiyao.tables.cells import source_text
from zhaiyao.tables.options import Columns
from zhaiyao.text.constraints import Constraints
from zhaiyao.text.quantities import not_in_source

Texts: TypeAlias = Iterable[str | Sequence[str] | None]
"""For each row, a text or the texts of its source columns."""


class Predictor(ABC):
    """Maps source texts to outputs: one result per text, in order, and a blank for a blank.

    A new kind of model sets `name` and `identity`, implements `decode_batches`, and is listed in
    `loading.MODEL_KINDS`.

    Attributes:
        name: the name that its scores are listed under.
        identity: a string that differs between any two predictors whose outputs may differ.
        task: what it does, which decides how it is scored.
        decoding: its default decoding settings.
        columns: the columns that it was trained on.
        seen: hashes of the sources that it was trained or validated on.
        max_source: the most tokens of a source that it reads.
        usual_words: see `Codec`.
    """

    name: str
    identity: str
    task: Task = Task.SUMMARIZE
    decoding = DecodingSettings()
    columns = Columns()
    seen = SeenSources()
    max_source: float = math.inf
    usual_words: Collection[str] = ()

    def predict(self, texts: Texts, **decoding: Any) -> list[Prediction]:
        """Return an output for each text. Keywords such as `beam=4` change decoding settings."""
        return [best for (best,) in self.predict_n_best(texts, 1, **decoding)]

    def predict_n_best(self, texts: Texts, n: int, **decoding: Any) -> list[list[Prediction]]:
        """Return `n` outputs for each text, best first, padded with blanks if there are fewer."""
        if isinstance(texts, str | Mapping) or hasattr(texts, "columns"):
            raise InputError(_("Give a list of texts, or pass a table to zhaiyao.predict."))
        jobs = [DecodeJob(i, source_text(text, self.task)) for i, text in enumerate(texts, 1)]
        check_lengths(_("the list"), [job.text for job in jobs], range(1, len(jobs) + 1))
        (outputs,) = self.decode_chunks([jobs], len(jobs), n, self.resolve_decoding(n, decoding))
        return outputs

    def resolve_decoding(self, n_best: int, overrides: dict[str, Any]) -> DecodingSettings:
        """Return the model's decoding settings with one call's overrides. None is no override.

        Defaults that conflict with an override give way: asking for a beam turns off the model's
        MBR decoding (`consensus`), for instance. Overrides that conflict raise `InputError`.
        """
        if not 1 <= n_best <= MAX_BEAM:
            raise InputError(
                _(
                    "n_best cannot be {count}: it must be from 1 to {most}.",
                    count=n_best,
                    most=MAX_BEAM,
                )
            )
        overrides = {key: value for key, value in overrides.items() if value is not None}
        defaults = self.decoding
        temperature = _resolve_temperature(defaults, overrides)
        if overrides.get("consensus") and ("beam" in overrides or temperature):
            raise InputError(
                _("--consensus draws its own samples: give no beam or sampling with it.")
            )
        rules_out_mbr = (
            overrides.keys() & {"beam", "length_penalty"}
            or temperature
            or n_best > defaults.consensus
        )
        adjusted = {
            "consensus": 0 if rules_out_mbr else defaults.consensus,
            "temperature": temperature,
            # In sampling, the beam is the number of samples.
            "beam": n_best if temperature else max(defaults.beam, n_best),
            "min_length": min(
                defaults.min_length, overrides.get("max_length", defaults.min_length)
            ),
            "max_length": max(defaults.max_length, overrides.get("min_length", 0))
            if defaults.max_length
            else None,
        }
        settings = defaults.changed(**(adjusted | overrides))
        if n_best > settings.beam:
            raise InputError(
                _(
                    "A beam of {beam} cannot give the {count} best.",
                    beam=settings.beam,
                    count=n_best,
                )
            )
        for term in settings.keep:
            if not Constraints(ban=settings.ban).allows(term):
                raise InputError(
                    _("{term} cannot be kept, since it contains a banned term.", term=term)
                )
        return settings

    def decode(
        self, jobs: Sequence[DecodeJob], n: int, settings: DecodingSettings
    ) -> list[DecodeResult]:
        """Return `n` outputs for each job, in order. The caller collects any `row_warnings`."""
        results = _decode_chunk(
            self.decode_batches, jobs, n, settings, finished={}, on_batch=lambda _batch: None
        )
        self._annotate(jobs, results, settings)
        return results

    def decode_chunks(
        self,
        chunks: Iterable[Sequence[DecodeJob]],
        total: int,
        n: int,
        settings: DecodingSettings,
        journal: Journal | None = None,
        decoder: DecodeFunction | None = None,
        warn: bool = True,
    ) -> Iterator[Outputs]:
        """Decode a stream of jobs, and yield the `n` outputs of each job, a chunk at a time.

        Args:
            total: the number of rows, for progress events.
            journal: supplies the rows that an interrupted run finished, and records the others.
            decoder: is called in place of `decode_batches`, as when several processes decode.
            warn: whether to check outputs against their sources, and log warnings at the end.
        """
        journal = journal or Journal()
        row_warnings = self.row_warnings(settings)
        offset = done = 0

        def on_batch(batch: dict[int, DecodeResult]) -> None:
            nonlocal done
            journal.add({offset + i: result for i, result in batch.items()})
            done += len(batch)
            report(RowProgress(done, total))

        for jobs in chunks:
            finished = journal.take(offset, offset + len(jobs))
            done += len(finished)
            results = _decode_chunk(
                decoder or self.decode_batches, jobs, n, settings, finished, on_batch
            )
            if warn:
                self._annotate(jobs, results, settings)
                row_warnings.add(jobs, results)
            yield [result.outputs for result in results]
            offset += len(jobs)
        row_warnings.warn()

    def with_examples(self, examples: Sequence[Pair], task: Task) -> Self:
        """Return a model that imitates these labelled rows, if it is a kind that takes examples."""
        return self

    def sending(self, jobs: Iterable[DecodeJob], settings: DecodingSettings) -> Sending | None:
        """Return what decoding these jobs would send to a server, if the model is behind one."""
        return None

    def strip_prompt(self, prompt: str, output: str) -> str:
        """Return a language model's output without its prompt, and any other output unchanged."""
        return output

    def row_warnings(self, settings: DecodingSettings) -> RowWarnings:
        """Return an empty collector of the warnings about rows decoded with these settings."""
        return RowWarnings(self.task, settings, self.strip_prompt)

    @abstractmethod
    def decode_batches(
        self, jobs: Sequence[DecodeJob], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        """Yield `{index in jobs: result}` for each batch, in any order, until all jobs are done.

        A result has `n` distinct outputs where possible. The caller trims or pads it to `n`.
        """

    def _annotate(
        self, jobs: Sequence[DecodeJob], results: Sequence[DecodeResult], settings: DecodingSettings
    ) -> None:
        """Set each output's `not_in_source`, and add to its `reasons`."""
        for job, result in zip(jobs, results, strict=True):
            job = job.with_global_constraints(settings)
            for output in filter(None, result.outputs):
                output.not_in_source = not_in_source(output, job.text, self.task.is_cross_lingual)
                found = list(
                    review_reasons(
                        output,
                        job,
                        is_summary=self.task.condenses,
                        source_is_cut=result.source_tokens > self.max_source,
                        constraints_met=job.constraints == Constraints()
                        or job.constraints.met_by(self.strip_prompt(job.text, output)),
                        must_be_well_formed=bool(settings.faithful),
                        usual_words=self.usual_words,
                    )
                )
                output.reasons = list(dict.fromkeys([*found, *output.reasons]))


def first_distinct(outputs: Iterable[Prediction], n: int) -> list[Prediction]:
    return list(dict.fromkeys(outputs))[:n]


def _decode_chunk(
    decoder: DecodeFunction,
    jobs: Sequence[DecodeJob],
    n: int,
    settings: DecodingSettings,
    finished: dict[int, DecodeResult],
    on_batch: Callable[[dict[int, DecodeResult]], None],
) -> list[DecodeResult]:
    """Return a result for each job, padded to `n` outputs. Blank and `finished` ones are skipped.

    `finished` has results by index in `jobs`, and so has each new batch that `on_batch` receives.
    """
    pending = [i for i, job in enumerate(jobs) if job.text and i not in finished]
    for batch in decoder([jobs[i].with_global_constraints(settings) for i in pending], n, settings):
        trimmed = {
            pending[i]: DecodeResult(first_distinct(outputs, n), source_tokens)
            for i, (outputs, source_tokens) in batch.items()
        }
        on_batch(trimmed)
        finished |= trimmed
    return [
        DecodeResult(outputs + [Prediction()] * (n - len(outputs)), source_tokens)
        for outputs, source_tokens in (
            finished.get(i) or DecodeResult([]) for i in range(len(jobs))
        )
    ]


def _resolve_temperature(defaults: DecodingSettings, overrides: dict[str, Any]) -> float:
    """Return 0 for beam search, and otherwise the sampling temperature.

    A `beam` selects search and a sampling option selects sampling, whatever the model's default.
    """
    top_k_or_p = overrides.get("top_k") or overrides.get("top_p", 1) < 1
    if "beam" not in overrides:
        return float(overrides.get("temperature", defaults.temperature or (1 if top_k_or_p else 0)))
    if overrides.get("temperature") or top_k_or_p:
        raise InputError(
            _("Give a beam to search, or temperature, top-k or top-p to sample: not both.")
        )
    return 0
