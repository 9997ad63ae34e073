"""One table's jobs, shared out among a team. The leader reads and writes, and the others help."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from zhaiyao.config import DecodingSettings
from zhaiyao.parallel.team import Team
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.jobs import Job, Write, Written

_Share: TypeAlias = tuple[dict[int, Job], int, DecodingSettings]

_ROWS_A_ROUND = 1024  # for each process


@contextmanager
def leading(team: Team, predictor: Predictor) -> Iterator[Write]:
    """Yield what has the whole team write."""
    team.require_same(predictor.identity, "models")

    def write(
        jobs: Sequence[Job], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, Written]]:
        by_length = sorted(enumerate(jobs), key=lambda job: -len(job[1].text))
        for start in range(0, len(jobs), size := _ROWS_A_ROUND * team.size):
            rows = by_length[start : start + size]
            shares = [(dict(rows[rank :: team.size]), n, settings) for rank in range(team.size)]
            yield from _work(team, predictor, team.deal(shares))

    yield write if team.size > 1 else predictor.write
    team.deal([None] * team.size)


def help_with(team: Team, predictor: Predictor) -> None:
    """Do the shares that the leader deals, until it has no more."""
    team.require_same(predictor.identity, "models")
    share: _Share | None
    while share := team.deal(None):
        _work(team, predictor, share)


def _work(team: Team, predictor: Predictor, share: _Share) -> list[dict[int, Written]]:
    jobs, n, settings = share
    places, batches = list(jobs), predictor.write(list(jobs.values()), n, settings)
    return team.gather({places[i]: each for batch in batches for i, each in batch.items()})
