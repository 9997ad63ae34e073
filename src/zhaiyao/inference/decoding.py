"""Decoding rows with a network.

Rows are sorted by length into batches, and decoded by beam search, sampling or minimum Bayes risk
(MBR) decoding. Only a row whose outputs violate its constraints is decoded again, alone, by
constrained decoding (grid beam search).
"""

import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import Backend, Ids
from zhaiyao.data.batches import group_by_length, pad
from zhaiyao.data.codec import Codec, Source, Tokens
from zhaiyao.errors import InputError
from zhaiyao.i18n import _, advice
from zhaiyao.inference.constrained import encode_constraints
from zhaiyao.inference.extractive import extract_clauses
from zhaiyao.inference.faithful import acceptable, repaired
from zhaiyao.inference.jobs import DecodeJob, DecodeResult, Outputs
from zhaiyao.limits import MAX_BEAM
from zhaiyao.memory import halve_on_out_of_memory
from zhaiyao.results import Prediction
from zhaiyao.search.beam import beam_search
from zhaiyao.search.constrained import grid_beam_search
from zhaiyao.search.hypotheses import Hypothesis
from zhaiyao.search.mbr import mbr_rerank
from zhaiyao.search.rules import Rules
from zhaiyao.search.sampling import sample
from zhaiyao.text.constraints import Constraints
from zhaiyao.text.quantities import quantity_keys

# These bound the memory of a batch, whatever the batch size and the beam.
_MAX_HYPOTHESES = 1024
_MAX_SOURCE_TOKENS = 32_768
_MAX_TOKENS_IN_BEAMS = 2**18  # of the sources, and likewise of the outputs
_MAX_SCORES = 2**22  # in one decoding step. More would not fit in the CPU's cache

_MBR_SAMPLING = {"temperature": 0.6, "top_k": 8}  # how the candidates of MBR decoding are drawn
_MAX_BEAM_AFTER_MBR = 4  # of the constrained decoding that may follow it
_WIDER_BEAM = 3  # times the beam, for a row whose outputs were all rejected


class _Row(NamedTuple):
    """A job with its source's tokens, before truncation, and their encoding."""

    job: DecodeJob
    tokens: Tokens
    source: Source


class BatchDecoder:
    """Turns jobs into outputs, with a network's backend and its codec."""

    def __init__(self, backend: Backend, codec: Codec) -> None:
        self.backend, self.codec, self.settings = backend, codec, codec.settings

    def decode(
        self, jobs: Sequence[DecodeJob], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        """Tokenize and batch the jobs, and yield each batch's results by index in `jobs`."""
        tokens = self.codec.text_tokenizer.sources([job.text for job in jobs])
        sources = list(map(self.codec.source, tokens))
        if not all(len(source.prompt) for source in sources):
            raise InputError(_("This model was trained with marks=false, so it needs a prompt."))
        rules = self._rules(settings)
        if settings.consensus:  # MBR decoding: draw that many samples, which `_search` reranks
            settings = settings.changed(beam=settings.consensus, **_MBR_SAMPLING)

        def decode_batch(indices: Ids) -> dict[int, DecodeResult]:
            rows = [_Row(jobs[i], tokens[i], sources[i]) for i in indices]
            decode = self._decode_faithfully if settings.faithful else self._decode
            decoded = zip(indices.tolist(), decode(rows, n, rules, settings), strict=True)
            return {i: DecodeResult(outputs, len(tokens[i])) for i, outputs in decoded}

        rows_per_worker = max(
            math.ceil(len(sources) / self.backend.workers), self.backend.min_rows_per_worker
        )
        max_rows = min(rows_per_worker, self._max_batch_rows(settings, rules))
        return self.backend.map(decode_batch, list(_batches(sources, max_rows, settings.beam)))

    def _decode(
        self, rows: Sequence[_Row], n: int, rules: Rules, settings: DecodingSettings
    ) -> Outputs:
        """Return the outputs for a batch of rows that satisfy their constraints."""
        n_best = self._search_within_memory([row.source for row in rows], rules, settings)
        return [
            self._enforce_constraints(row, hypotheses, n, rules)
            for row, hypotheses in zip(rows, n_best, strict=True)
        ]

    def _decode_faithfully(
        self, rows: Sequence[_Row], n: int, rules: Rules, settings: DecodingSettings
    ) -> Outputs:
        """As `_decode`, with only the outputs that are well formed and faithful.

        A row with fewer than `n` of them is searched again with a wider beam. If it has none, or
        its best is below `min_confidence`, it gets the best clauses of its source, unless it has
        terms to keep or a minimum length.
        """
        drafts = self._decode(rows, n, rules, settings)
        kept = [acceptable(d, row.job, self.codec, n) for row, d in zip(rows, drafts, strict=True)]
        wider = settings.changed(beam=min(_WIDER_BEAM * settings.beam, MAX_BEAM))
        short = [i for i, outputs in enumerate(kept) if len(outputs) < n]
        size = self._max_batch_rows(wider, rules)
        for indices in (short[start : start + size] for start in range(0, len(short), size)):
            again = self._decode([rows[i] for i in indices], n, rules, wider)
            for i, outputs in zip(indices, again, strict=True):
                kept[i] = acceptable([*kept[i], *outputs], rows[i].job, self.codec, n)
        results = []
        for row, outputs, row_drafts in zip(rows, kept, drafts, strict=True):
            if row.job.constraints.keep or settings.min_length > 1:  # clauses may not meet these
                outputs = outputs or row_drafts
            elif not outputs or (outputs[0].confidence or 0) < settings.min_confidence:
                outputs = [extract_clauses(row.job, settings, outputs[:1] or row_drafts), *outputs]
            results.append(outputs)
        return results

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

        remedy = advice(_("Lower --beam, or use the CPU."), on_page=_("Close other programs."))
        return halve_on_out_of_memory(search, len(batch), remedy)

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
        self, row: _Row, hypotheses: list[Hypothesis], n: int, rules: Rules
    ) -> list[Prediction]:
        """Return the outputs among one row's hypotheses that satisfy its constraints.

        If some do not, and fewer than `n` remain, constrained decoding adds more. If it finds none
        either, the terms to keep and ban are dropped, and as a last resort `whole_codes` too.
        """
        job, tokens, source = row
        settings, constraints = rules.settings, job.constraints
        if settings.whole_codes:
            allowed = set(self.codec.allowed_codes).union(*map(quantity_keys, constraints.keep))
            constraints = constraints._replace(source=job.text, extra_quantities=allowed)
        outputs = self._detokenize(hypotheses, source, rules)
        if settings.faithful and settings.min_length <= 1:  # a repair shortens an output
            outputs = [repaired(output, job) for output in outputs]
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
        unconstrained = row._replace(job=DecodeJob(job.number, job.text))
        return self._enforce_constraints(unconstrained, hypotheses, n, rules)

    def _detokenize(
        self, hypotheses: list[Hypothesis], source: Source, rules: Rules
    ) -> list[Prediction]:
        return [
            Prediction(
                self.codec.text(ids, source),
                confidence=self.codec.calibration.apply(math.exp(mean_log_prob)),
                truncated=len(ids) == rules.max_length,
            )
            for ids, _score, mean_log_prob in hypotheses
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
            blank_ids=blank_ids if self.settings.task.is_seq2seq else [],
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
