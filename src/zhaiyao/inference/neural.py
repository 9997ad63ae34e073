"""A trained network as a summarizer, a translator or a language model."""

import math
import uuid
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import Backend
from zhaiyao.data.codec import Codec
from zhaiyao.data.truncation import TruncationCounter
from zhaiyao.errors import InputError
from zhaiyao.i18n import _, advice, join_sentences
from zhaiyao.inference.decoding import BatchDecoder
from zhaiyao.inference.jobs import DECODE_CHUNK_ROWS, DecodeJob, DecodeResult
from zhaiyao.inference.predictor import Predictor, first_distinct
from zhaiyao.inference.row_warnings import RowWarnings
from zhaiyao.results import Prediction, Training
from zhaiyao.store.model_folder import ModelRecord
from zhaiyao.tables.cells import joined_text
from zhaiyao.text.constraints import Constraints

if TYPE_CHECKING:
    from torch import nn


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
            raise InputError(
                join_sentences(
                    _("{model} is an exported model.", model=self.name),
                    advice(_("Name the folder from `train`.")),
                )
            )
        return cast("nn.Module", self.backend.network)

    def _repr_html_(self) -> str | None:
        """Show the training run in a notebook."""
        return self.training._repr_html_() if self.training else None

    def set_codec(self, codec: Codec) -> None:
        """Replace the codec, and the settings with the codec's."""
        self.codec, self.settings, self.decoding = codec, codec.settings, codec.settings.decoding
        self.max_source = codec.settings.text.max_source or math.inf
        self.usual_words = codec.usual_words

    def generate(self, prompt: str = "", n: int = 1, **decoding: Any) -> list[Prediction]:
        """Return up to `n` distinct continuations of a prompt, each with the prompt, best first."""
        if self.task.is_seq2seq:
            raise InputError(
                join_sentences(
                    _("{model} is not a language model.", model=self.name),
                    advice(_("Use predict, or train --task lm.")),
                )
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
        decoder = BatchDecoder(self.backend, self.codec)
        for start in range(0, len(longest_first), DECODE_CHUNK_ROWS):
            indices = longest_first[start : start + DECODE_CHUNK_ROWS]
            for batch in decoder.decode([jobs[i] for i in indices], n, settings):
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
