"""Data-parallel decoding. Rank 0 reads and writes the table, and every rank decodes a shard."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.inference.jobs import DecodeFunction, DecodeJob, DecodeResult
from zhaiyao.inference.predictor import Predictor

_MAX_SHARD_ROWS = 1024


@contextmanager
def sharded_decoder(process_group: ProcessGroup, predictor: Predictor) -> Iterator[DecodeFunction]:
    """On rank 0, yield a `decode_batches` that scatters its jobs over the process group.

    The other ranks must be in `run_decode_worker`, which returns when this block ends.
    """
    process_group.require_same(predictor.identity, "models")
    world_size = process_group.world_size

    def decode(
        jobs: Sequence[DecodeJob], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        longest_first = sorted(enumerate(jobs), key=lambda item: -len(item[1].text))
        for start in range(0, len(jobs), _MAX_SHARD_ROWS * world_size):
            rows = longest_first[start : start + _MAX_SHARD_ROWS * world_size]
            shards: list[dict[str, Any]] = [
                {"jobs": dict(rows[rank::world_size]), "n": n, "settings": settings}
                for rank in range(world_size)
            ]
            yield from _decode_shard(process_group, predictor, **process_group.scatter(shards))

    yield decode if world_size > 1 else predictor.decode_batches
    process_group.scatter([None] * world_size)


def run_decode_worker(process_group: ProcessGroup, predictor: Predictor) -> None:
    """On any rank but 0, decode the shards that `sharded_decoder` scatters, until it sends None."""
    process_group.require_same(predictor.identity, "models")
    shard: dict[str, Any] | None
    while shard := process_group.scatter(None):
        _decode_shard(process_group, predictor, **shard)


def _decode_shard(
    process_group: ProcessGroup,
    predictor: Predictor,
    jobs: dict[int, DecodeJob],
    n: int,
    settings: DecodingSettings,
) -> list[dict[int, DecodeResult]]:
    """Decode this rank's jobs, and return every rank's results under the keys of its `jobs`."""
    keys = list(jobs)
    batches = predictor.decode_batches(list(jobs.values()), n, settings)
    return process_group.all_gather(
        {keys[i]: result for batch in batches for i, result in batch.items()}
    )
