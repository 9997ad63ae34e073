"""A trained network as a summarizer, a translator or a language model."""

import hashlib
import math
import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import Backend, Ids
from zhaiyao.data.batches import group_by_length, pad
from zhaiyao.data.codec import Codec, Source, Tokens
from zhaiyao.errors import InputError
from zhaiyao.inference.constrained import guide_for
from zhaiyao.inference.jobs import ROWS_AT_ONCE, DecodeResult, Job
from zhaiyao.inference.predictor import Predictor, distinct
from zhaiyao.inference.row_warnings import RowWarnings
from zhaiyao.memory import halve_on_out_of_memory
from zhaiyao.results import Prediction, Training
from zhaiyao.search.beam import beam_search
from zhaiyao.search.constrained import grid_beam_search
from zhaiyao.search.hypotheses import Hypothesis
from zhaiyao.search.mbr import mbr_rerank
from zhaiyao.search.rules import Rules
from zhaiyao.search.sampling import sample
from zhaiyao.store.model_folder import ModelRecord
from zhaiyao.tables.cells import joined_text
from zhaiyao.text.constraints import Constraints
from zhaiyao.text.quantities import keys_in

if TYPE_CHECKING:
    from torch import nn

# These bound the memory of a batch, whatever the batch size and the beam.
_MOST_HYPOTHESES = 1024
_MOST_SOURCE_TOKENS = 32_768
_MOST_TOKENS_IN_BEAMS = 2**18  # of the sources, and of the outputs
_MOST_SCORES = 2**22  # of one step. More would not stay in the cache

_CONSENSUS = {"temperature": 0.6, "top_k": 8}
_GUIDED_BEAM = 4  # at most, after a consensus


class Model(Predictor):
    """A trained model. A language model's prediction is the text with its continuation.

    Attributes:
        settings: all that it was built and trained with.
        codec: its tokenizer and vocabularies.
        backend: its network.
        training: how training went. Only a model fresh from `train` has it.
    """

    training: Training | None = None

    def __init__(
        self, name: str, backend: Backend, record: ModelRecord, identity: str | None = None
    ) -> None:
        self.name, self.backend, self.task = name, backend, record.codec.settings.task
        self.columns, self.seen = record.columns, record.seen
        self.identity = identity or uuid.uuid4().hex  # until it is saved
        self.use(record.codec)

    @property
    def record(self) -> ModelRecord:
        """All that is saved of the model besides its network."""
        return ModelRecord(self.codec, self.columns, self.seen)

    @property
    def network(self) -> "nn.Module":
        """The torch module. An exported model has none, and raises `InputError`."""
        if not hasattr(self.backend, "network"):
            raise InputError(f"{self.name} is an exported model. Name the folder from `train`.")
        return cast("nn.Module", self.backend.network)

    def _repr_html_(self) -> str | None:
        """A notebook shows how training went."""
        return self.training._repr_html_() if self.training else None

    def use(self, codec: Codec) -> None:
        """Take a codec, and with it its settings."""
        self.codec, self.settings, self.decoding = codec, codec.settings, codec.settings.decoding

    def generate(self, prompt: str = "", n: int = 1, **decoding: Any) -> list[Prediction]:
        """Return up to `n` distinct continuations of a prompt, each with the prompt, best first."""
        if self.task.is_seq2seq:
            raise InputError(f"{self.name} is no language model. Use predict, or train --task lm.")
        settings = self.settings_for(n, decoding)
        job = Job(1, joined_text(prompt), Constraints(settings.keep, settings.ban))
        (batch,), row_warnings = self.write([job], n, settings), self.row_warnings(settings)
        row_warnings.add([job], [batch[0]])
        row_warnings.warn()
        return distinct(batch[0].outputs, n)

    def write(
        self, jobs: Sequence[Job], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        short = {i for i, job in enumerate(jobs) if self._is_own_summary(job, settings)}
        if short:
            yield {i: DecodeResult([Prediction(jobs[i].text, confidence=1.0)]) for i in short}
        others = (i for i in range(len(jobs)) if i not in short)
        by_length = sorted(others, key=lambda i: -len(jobs[i].text))
        for start in range(0, len(by_length), ROWS_AT_ONCE):
            rows = by_length[start : start + ROWS_AT_ONCE]
            split = self.codec.splitter.sources([jobs[row].text for row in rows])
            sources = list(map(self.codec.source, split))
            if not all(len(source.prompt) for source in sources):
                raise InputError("This model was trained with marks=false, so it needs a prompt.")
            for found in self._find([jobs[row] for row in rows], split, sources, n, settings):
                yield {rows[i]: written for i, written in found.items()}

    def own_part(self, text: str, output: str) -> str:
        if self.task.is_seq2seq:
            return output
        # The output begins with the prompt as its tokens spell it, which may be spaced otherwise.
        (tokens,) = self.codec.splitter.sources([text])
        return output[len(self.codec.text([], self.codec.source(tokens))) :]

    def row_warnings(self, settings: DecodingSettings) -> RowWarnings:
        return RowWarnings(self.settings, settings, self.own_part)

    def _is_own_summary(self, job: Job, settings: DecodingSettings) -> bool:
        """A network makes up words for a text that is shorter than all it has learnt from."""
        longest = min(self.codec.short_source, settings.max_length or self.codec.short_source)
        fits = settings.min_length <= len(job.text) <= longest
        model = self.settings.model  # the classic networks show what they do, whatever it is
        applies = self.task.condenses and (model.copying or model.family.is_pretrained)
        return applies and fits and job.constraints.met_by(job.text)

    def _meeting(
        self,
        job: Job,
        tokens: Tokens,
        source: Source,
        found: list[Hypothesis],
        n: int,
        settings: DecodingSettings,
    ) -> list[Prediction]:
        """Return those outputs that meet the demands, and search for more if there are too few."""
        usual = self._outputs(found, source, settings)
        own = self._outputs(found, source._replace(begun=()), settings) if source.begun else usual
        constraints = job.constraints
        if settings.whole_codes:
            also = set(self.codec.usual_codes).union(*map(keys_in, constraints.keep))
            constraints = constraints._replace(source=job.text, also=also)
        good = [out for out, text in zip(usual, own, strict=True) if constraints.met_by(text)]
        if len(good) == len(usual) or len(set(good)) >= n:
            return good
        without_terms = partial(self._meeting, Job(job.number, job.text), tokens, source, found)
        source, guide = guide_for(self.codec, tokens, constraints)
        if guide:
            if settings.consensus:
                settings = settings.changed(beam=min(settings.beam, _GUIDED_BEAM))
            given = self.backend, source.ids, source.prompt, self._rules(settings), settings
            guided = self._outputs(grid_beam_search(*given, guide, _key(source)), source, settings)
            for output in guided:  # it may have ended early, before a quantity that has no room
                output.truncated |= usual[0].truncated
            good += guided
        return good or (usual if job.constraints == Constraints() else without_terms(n, settings))

    def _outputs(
        self, found: list[Hypothesis], source: Source, settings: DecodingSettings
    ) -> list[Prediction]:
        longest = self._longest(settings)
        return [
            Prediction(self.codec.text(ids, source), math.exp(mean), len(ids) == longest)
            for ids, _, mean in found
        ]

    def _find(
        self,
        jobs: Sequence[Job],
        split: Sequence[Tokens],
        sources: Sequence[Source],
        n: int,
        settings: DecodingSettings,
    ) -> Iterator[dict[int, DecodeResult]]:
        drawn = settings.consensus and settings.changed(beam=settings.consensus, **_CONSENSUS)
        search, rules = drawn or settings, self._rules(settings)

        def work(rows: Ids) -> dict[int, DecodeResult]:
            found = self._search([sources[i] for i in rows], rules, search)
            return {
                i: DecodeResult(
                    self._meeting(jobs[i], split[i], sources[i], hypotheses, n, settings),
                    len(split[i]),
                )
                for i, hypotheses in zip(rows.tolist(), found, strict=True)
            }

        share = max(
            math.ceil(len(sources) / self.backend.workers), self.backend.min_rows_per_worker
        )
        most = min(share, self._most_rows(search, rules))
        return self.backend.map(work, list(_batches(sources, most, search.beam)))

    def _most_rows(self, settings: DecodingSettings, rules: Rules) -> int:
        bounds = (
            _MOST_TOKENS_IN_BEAMS // rules.max_length,
            _MOST_SCORES // len(self.codec.vocabulary),
        )
        return min(settings.batch_size, max(min(_MOST_HYPOTHESES, *bounds) // settings.beam, 1))

    def _search(
        self, batch: Sequence[Source], rules: Rules, settings: DecodingSettings
    ) -> list[list[Hypothesis]]:
        """Return each row's hypotheses, in smaller batches if memory runs out."""

        def search(size: int) -> list[list[Hypothesis]]:
            parts = (batch[start : start + size] for start in range(0, len(batch), size))
            return [row for part in parts for row in self._search_at_once(part, rules, settings)]

        return halve_on_out_of_memory(search, len(batch), "Narrow --beam, or use the CPU.")

    def _search_at_once(
        self, batch: Sequence[Source], rules: Rules, settings: DecodingSettings
    ) -> list[list[Hypothesis]]:
        given = self.backend, pad([row.ids for row in batch]), np.stack([r.prompt for r in batch])
        if not settings.temperature:
            return beam_search(*given, rules, settings)
        found = sample(*given, rules, settings, list(map(_key, batch)))
        return list(map(mbr_rerank, found)) if settings.consensus else found

    def _rules(self, settings: DecodingSettings) -> Rules:
        vocabulary, copying = self.codec.vocabulary, self.settings.model.copying
        blank = [i for i in vocabulary.blank_ids if copying or i < vocabulary.writable]
        return Rules(
            settings,
            max_length=self._longest(settings),
            blank_ids=blank
            if self.task.is_seq2seq
            else [],  # a continuation may begin with a space
            ends=self.settings.text.marks,
            placeholder_ids=self.codec.placeholder_ids,
        )

    def _longest(self, settings: DecodingSettings) -> int:
        longest = settings.max_length or self.settings.text.max_target or 1
        return min(longest, self.codec.splitter.max_positions)


def _batches(sources: Sequence[Source], size: int, beam: int) -> Iterator[Ids]:
    """Group sources of similar length. Prompts cannot be padded, so theirs must be equal."""
    lengths = np.array([[len(row.ids), len(row.prompt)] for row in sources]).reshape(-1, 2)
    tokens = min(_MOST_SOURCE_TOKENS, _MOST_TOKENS_IN_BEAMS // beam)
    for prompt in np.unique(lengths[:, 1]):
        rows = np.flatnonzero(lengths[:, 1] == prompt)
        # Longest first: the memory of one batch then serves the next, and the estimate errs high.
        yield from (rows[part] for part in group_by_length(lengths[rows], size, tokens)[::-1])


def _key(source: Source) -> int:
    """Return a number that stands for a row's text."""
    text = repr((source.ids.tolist(), source.extension, list(source.begun)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
