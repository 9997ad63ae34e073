"""The starter: a small pretrained Chinese summarizer in the package. See docs/starter.md."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.inference.extractive import extract_clauses
from zhaiyao.inference.jobs import DecodeJob, DecodeResult
from zhaiyao.inference.neural import Model
from zhaiyao.store.model_folder import load_model
from zhaiyao.text.units import UNSPACED, choose_unit

STARTER = "starter"  # its name as a MODEL
NO_MODEL = "none"  # for --start-from: train from scratch
STARTER_FOLDER = Path(__file__).parents[1] / "starter"

_MIN_KNOWN_SHARE = 0.9  # of the characters. Japanese and Traditional Chinese fall below it


class Starter(Model):
    """A text in a language that it was not trained on gets its best clauses instead."""

    @classmethod
    def load(cls, device: str = "cpu") -> "Starter":
        record, backend, identity = load_model(STARTER_FOLDER, device)
        origins = record.codec.settings.origins
        origins.update(dict.fromkeys(origins, STARTER))
        return cls(STARTER, backend, record, identity)

    def can_read(self, texts: Sequence[str]) -> bool:
        """Return whether the texts are Chinese, in characters that its vocabulary has."""
        if choose_unit(texts) != "char":
            return False
        characters = UNSPACED.findall("".join(texts))
        known = sum(map(self.codec.vocabulary.__contains__, characters))
        return known >= _MIN_KNOWN_SHARE * len(characters)

    def decode_batches(
        self, jobs: Sequence[DecodeJob], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        is_readable = [self.can_read([job.text]) for job in jobs]
        readable = [i for i in range(len(jobs)) if is_readable[i]]
        if len(readable) < len(jobs):
            yield {
                i: DecodeResult([extract_clauses(job, settings)])
                for i, job in enumerate(jobs)
                if not is_readable[i]
            }
        for batch in super().decode_batches([jobs[i] for i in readable], n, settings):
            yield {readable[i]: result for i, result in batch.items()}
