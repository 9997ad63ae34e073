"""A trained network as a summarizer, a translator or a language model.

Rows are sorted by length into batches, and decoded by beam search, sampling or minimum Bayes risk
(MBR) decoding. Only a row whose outputs violate its constraints is decoded again, alone, by
constrained decoding (grid beam search).
"""

import hashlib
import math
import uuid
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import Backend, Ids
from zhaiyao.data.batches import group_by_length, pad
from zhaiyao.data.codec import Codec, Source, Tokens
from zhaiyao.data.truncation import TruncationCounter
from zhaiyao.errors import InputError
from zhaiyao.inference.constrained import encode_constraints
from zhaiyao.inference.jobs import DECODE_CHUNK_ROWS, DecodeJob, DecodeResult
from zhaiyao.inference.predictor import Predictor, first_distinct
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
from zhaiyao.text.quantities import quantity_keys

if TYPE_CHECKING:
    from torch import nn

# These bound the memory of a batch, whatever the batch size and the beam.
_MAX_HYPOTHESES = 1024
_MAX_SOURCE_TOKENS = 32_768
_MAX_TOKENS_IN_BEAMS = 2**18  # of the sources, and likewise of the outputs
_MAX_SCORES = 2**22  # in one decoding step. More would not fit in the CPU's cache

_MBR_SAMPLING = {"temperature": 0.6, "top_k": 8}  # how the candidates of MBR decoding are drawn
_MAX_BEAM_AFTER_MBR = 4  # of the constrained decoding that may follow it


class Model(Predictor):
    """A trained model. A language model's prediction is the prompt with its continuation.

    Attributes:
        settings: the settings that it was built and trained with.
        codec: its tokenizer and vocabularies.
        backend: what runs its network: torch or ONNX Runtime.
        training: the record of its training run. Only a model returned by `train` has one.
    """

    training: Training | None = None

    def __init__(
        self, name: str, backend: Backend, record: ModelRecord, identity: str | None = None
    ) -> None:
        self.name, self.backend, self.task = name, backend, record.codec.settings.task
        self.columns, self.seen = record.columns, record.seen
        self.identity = identity or uuid.uuid4().hex  # random until the model is saved
        self.set_codec(record.codec)

    @property
    def record(self) -> ModelRecord:
        """Everything that is saved of the model besides its network."""
        return ModelRecord(self.codec, self.columns, self.seen)

    @property
    def network(self) -> "nn.Module":
        """The torch module. An exported model has none, and raises `InputError`."""
        if not hasattr(self.backend, "network"):
            raise InputError(f"{self.name} is an exported model. Name the folder from `train`.")
        return cast("nn.Module", self.backend.network)

    def _repr_html_(self) -> str | None:
        """Show the training run in a notebook."""
        return self.training._repr_html_() if self.training else None

    def set_codec(self, codec: Codec) -> None:
        """Replace the codec, and the settings with the codec's."""
        self.codec, self.settings, self.decoding = codec, codec.settings, codec.settings.decoding

    def generate(self, prompt: str = "", n: int = 1, **decoding: Any) -> list[Prediction]:
        """Return up to `n` distinct continuations of a prompt, each with the prompt, best first."""
        if self.task.is_seq2seq:
            raise InputError(
                f"{self.name} is not a language model. Use predict, or train --task lm."
            )
        settings = self.resolve_decoding(n, decoding)
        job = DecodeJob(1, joined_text(prompt), Constraints(settings.keep, settings.ban))
        (batch,) = self.decode_batches([job], n, settings)
        self.row_warnings(settings).add([job], [batch[0]]).warn()
        return first_distinct(batch[0].outputs, n)

    def decode_batches(
        self, jobs: Sequence[DecodeJob], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        unchanged = {i for i, job in enumerate(jobs) if self._is_own_summary(job, settings)}
        if unchanged:
            yield {i: DecodeResult([Prediction(jobs[i].text, confidence=1.0)]) for i in unchanged}
        longest_first = sorted(
            (i for i in range(len(jobs)) if i not in unchanged), key=lambda i: -len(jobs[i].text)
        )
        for start in range(0, len(longest_first), DECODE_CHUNK_ROWS):
            indices = longest_first[start : start + DECODE_CHUNK_ROWS]
            for batch in self._run_network([jobs[i] for i in indices], n, settings):
                yield {indices[i]: result for i, result in batch.items()}

    def strip_prompt(self, prompt: str, output: str) -> str:
        if self.task.is_seq2seq:
            return output
        # The output starts with the detokenized prompt, whose spacing may differ from the original.
        (tokens,) = self.codec.text_tokenizer.sources([prompt])
        return output[len(self.codec.text([], self.codec.source(tokens))) :]

    def row_warnings(self, settings: DecodingSettings) -> RowWarnings:
        return RowWarnings(
            self.task, settings, self.strip_prompt, TruncationCounter(self.settings.text, "source")
        )

    def _is_own_summary(self, job: DecodeJob, settings: DecodingSettings) -> bool:
        """Whether a source is so short that it is returned unchanged.

        A network hallucinates on a text that is shorter than any it was trained on. The classic
        networks, which neither copy nor are pretrained, are exempt: they show what they do.
        """
        max_length = min(self.codec.short_source, settings.max_length or self.codec.short_source)
        return (
            self.task.condenses
            and (self.settings.model.copying or self.settings.model.family.is_pretrained)
            and settings.min_length <= len(job.text) <= max_length
            and job.constraints.met_by(job.text)
        )

    def _run_network(
        self, jobs: Sequence[DecodeJob], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        """Tokenize and batch the jobs, and yield each batch's results by index in `jobs`."""
        tokens = self.codec.text_tokenizer.sources([job.text for job in jobs])
        sources = list(map(self.codec.source, tokens))
        if not all(len(source.prompt) for source in sources):
            raise InputError("This model was trained with marks=false, so it needs a prompt.")
        rules = self._rules(settings)
        if settings.consensus:  # MBR decoding: draw that many samples, which `_search` reranks
            settings = settings.changed(beam=settings.consensus, **_MBR_SAMPLING)

        def decode_batch(indices: Ids) -> dict[int, DecodeResult]:
            n_best = self._search_within_memory([sources[i] for i in indices], rules, settings)
            return {
                i: DecodeResult(
                    self._enforce_constraints(jobs[i], tokens[i], sources[i], hypotheses, n, rules),
                    source_tokens=len(tokens[i]),
                )
                for i, hypotheses in zip(indices.tolist(), n_best, strict=True)
            }

        rows_per_worker = max(
            math.ceil(len(sources) / self.backend.workers), self.backend.min_rows_per_worker
        )
        max_rows = min(rows_per_worker, self._max_batch_rows(settings, rules))
        return self.backend.map(decode_batch, list(_batches(sources, max_rows, settings.beam)))

    def _max_batch_rows(self, settings: DecodingSettings, rules: Rules) -> int:
        max_hypotheses = min(
            _MAX_HYPOTHESES,
            _MAX_TOKENS_IN_BEAMS // rules.max_length,
            _MAX_SCORES // len(self.codec.vocabulary),
        )
        return min(settings.batch_size, max(max_hypotheses // settings.beam, 1))

    def _search_within_memory(
        self, batch: Sequence[Source], rules: Rules, settings: DecodingSettings
    ) -> list[list[Hypothesis]]:
        """As `_search`, in smaller and smaller micro-batches if memory runs out."""

        def search(size: int) -> list[list[Hypothesis]]:
            return [
                hypotheses
                for start in range(0, len(batch), size)
                for hypotheses in self._search(batch[start : start + size], rules, settings)
            ]

        return halve_on_out_of_memory(search, len(batch), "Lower --beam, or use the CPU.")

    def _search(
        self, batch: Sequence[Source], rules: Rules, settings: DecodingSettings
    ) -> list[list[Hypothesis]]:
        """Return each source's hypotheses, best first, by beam search, sampling or MBR decoding."""
        source_ids = pad([source.ids for source in batch])  # [B, S]
        prompts = np.stack([source.prompt for source in batch])  # [B, P]
        if not settings.temperature:
            return beam_search(self.backend, source_ids, prompts, rules, settings)
        samples = sample(
            self.backend, source_ids, prompts, rules, settings, list(map(_row_seed, batch))
        )
        return list(map(mbr_rerank, samples)) if settings.consensus else samples

    def _enforce_constraints(
        self,
        job: DecodeJob,
        tokens: Tokens,
        source: Source,
        hypotheses: list[Hypothesis],
        n: int,
        rules: Rules,
    ) -> list[Prediction]:
        """Return the outputs among one row's hypotheses that satisfy its constraints.

        If some do not, and fewer than `n` remain, constrained decoding adds more. If it finds none
        either, the terms to keep and ban are dropped, and as a last resort `whole_codes` too.
        """
        settings, constraints = rules.settings, job.constraints
        if settings.whole_codes:
            allowed = set(self.codec.allowed_codes).union(*map(quantity_keys, constraints.keep))
            constraints = constraints._replace(source=job.text, extra_quantities=allowed)
        outputs = self._detokenize(hypotheses, source, rules)
        # The constraints do not apply to a language model's prompt.
        generated = (
            self._detokenize(hypotheses, source._replace(prompt_tokens=()), rules)
            if source.prompt_tokens
            else outputs
        )
        valid = [
            output
            for output, text in zip(outputs, generated, strict=True)
            if constraints.met_by(text)
        ]
        if len(valid) == len(outputs) or len(set(valid)) >= n:
            return valid
        extended, token_constraints = encode_constraints(self.codec, tokens, constraints)
        if token_constraints:
            if settings.consensus:
                settings = settings.changed(beam=min(settings.beam, _MAX_BEAM_AFTER_MBR))
            constrained = grid_beam_search(
                self.backend,
                extended.ids,
                extended.prompt,
                rules,
                settings,
                token_constraints,
                _row_seed(extended),
            )
            for output in self._detokenize(constrained, extended, rules):
                # It may have ended early, before a quantity that would exceed the length limit.
                output.truncated |= outputs[0].truncated
                valid.append(output)
        if valid or job.constraints == Constraints():
            return valid or outputs
        return self._enforce_constraints(
            DecodeJob(job.number, job.text), tokens, source, hypotheses, n, rules
        )

    def _detokenize(
        self, hypotheses: list[Hypothesis], source: Source, rules: Rules
    ) -> list[Prediction]:
        return [
            Prediction(
                self.codec.text(ids, source),
                confidence=math.exp(mean_log_prob),
                truncated=len(ids) == rules.max_length,
            )
            for ids, _, mean_log_prob in hypotheses
        ]

    def _rules(self, settings: DecodingSettings) -> Rules:
        """Return the length limit and the banned tokens that every search of this model obeys."""
        vocabulary = self.codec.vocabulary
        blank_ids = [
            i
            for i in vocabulary.blank_ids
            if self.settings.model.copying or i < vocabulary.output_size
        ]
        max_length = settings.max_length or self.settings.text.max_target or 1
        return Rules(
            settings,
            max_length=min(max_length, self.codec.text_tokenizer.max_positions),
            # A language model's continuation may begin with a space.
            blank_ids=blank_ids if self.task.is_seq2seq else [],
            allow_eos=self.settings.text.marks,
            placeholder_ids=self.codec.placeholder_ids,
        )


def _batches(sources: Sequence[Source], max_rows: int, beam: int) -> Iterator[Ids]:
    """Yield the indices of each batch of sources of similar length.

    Prompts cannot be padded, so the prompts of one batch have the same length.
    """
    lengths = np.array([[len(row.ids), len(row.prompt)] for row in sources]).reshape(-1, 2)
    max_tokens = min(_MAX_SOURCE_TOKENS, _MAX_TOKENS_IN_BEAMS // beam)
    for prompt_length in np.unique(lengths[:, 1]):
        rows = np.flatnonzero(lengths[:, 1] == prompt_length)
        # Longest first: the next batch reuses the memory, and the estimate of time left errs high.
        yield from (
            rows[batch] for batch in group_by_length(lengths[rows], max_rows, max_tokens)[::-1]
        )


def _row_seed(source: Source) -> int:
    """Return a hash of a source. It seeds the row's sampling, which its batch must not affect."""
    text = repr((source.ids.tolist(), source.extension, list(source.prompt_tokens)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
