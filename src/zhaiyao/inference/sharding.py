"""One table's jobs, shared out among a team. The leader reads and writes, and the others help."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.inference.jobs import DecodeResult, Job, Write
from zhaiyao.inference.predictor import Predictor

_Share: TypeAlias = tuple[dict[int, Job], int, DecodingSettings]

_ROWS_A_ROUND = 1024  # for each process


@contextmanager
def leading(process_group: ProcessGroup, predictor: Predictor) -> Iterator[Write]:
    """Yield what has the whole team write."""
    process_group.require_same(predictor.identity, "models")

    def write(
        jobs: Sequence[Job], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        by_length = sorted(enumerate(jobs), key=lambda job: -len(job[1].text))
        for start in range(0, len(jobs), size := _ROWS_A_ROUND * process_group.size):
            rows = by_length[start : start + size]
            shares = [
                (dict(rows[rank :: process_group.size]), n, settings)
                for rank in range(process_group.size)
            ]
            yield from _work(process_group, predictor, process_group.scatter(shares))

    yield write if process_group.size > 1 else predictor.write
    process_group.scatter([None] * process_group.size)


def help_with(process_group: ProcessGroup, predictor: Predictor) -> None:
    """Do the shares that the leader deals, until it has no more."""
    process_group.require_same(predictor.identity, "models")
    share: _Share | None
    while share := process_group.scatter(None):
        _work(process_group, predictor, share)


def _work(
    process_group: ProcessGroup, predictor: Predictor, share: _Share
) -> list[dict[int, DecodeResult]]:
    jobs, n, settings = share
    places, batches = list(jobs), predictor.write(list(jobs.values()), n, settings)
    return process_group.all_gather(
        {places[i]: each for batch in batches for i, each in batch.items()}
    )
