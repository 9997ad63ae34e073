"""Dynamic batching: requests that wait at the same time are decoded as one batch.

Small requests have their own queue and thread, so they never wait for a large one. Large ones are
split into chunks, and take turns. Work is measured as a cost, whose unit is one row of ordinary
length decoded with the model's default settings.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from fastapi import HTTPException, Request

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.i18n import _, join_sentences
from zhaiyao.inference.jobs import DecodeJob, DecodeResult
from zhaiyao.inference.predictor import Predictor
from zhaiyao.server.schemas import MAX_QUEUED, MAX_TEXTS

Result = TypeVar("Result")

_WAIT_FRACTION = 0.25  # of the last batch's duration is spent waiting for the next one to fill
_MAX_WAIT_SECONDS = 0.05
_MAX_SMALL_COST = 8
_ORDINARY_CHARACTERS = 4000  # a longer text costs more, in proportion


@dataclass
class _Chunk:
    """Some of a request's rows. `future` gets what `postprocess` makes of their results.

    `context` is the request's, and has its language.
    """

    jobs: Sequence[DecodeJob]
    n: int
    settings: DecodingSettings
    cost: float
    postprocess: Callable[[list[DecodeResult]], Any]
    future: asyncio.Future[Any] = field(default_factory=asyncio.Future)
    context: Context = field(default_factory=copy_context)


class Batcher:
    """Decodes the rows of concurrent requests in shared batches.

    Args:
        thread: decodes the small requests.
        on_batch: is called with the number of rows in each batch.
    """

    def __init__(self, model: Predictor, thread: Executor, on_batch: Callable[[int], None]) -> None:
        self._defaults = model.decoding
        self._pending = Counter[str]()  # rows that wait or are being decoded, by client address
        self._small, self._large = _Queue(model, thread, on_batch), _Queue(model, None, on_batch)

    @property
    def queued(self) -> int:
        """The number of rows that are waiting."""
        return self._pending.total() - self._small.running_rows - self._large.running_rows

    async def decode(
        self,
        request: Request | None,
        jobs: Sequence[DecodeJob],
        n: int,
        settings: DecodingSettings,
        postprocess: Callable[[list[DecodeResult]], Result],
    ) -> Result:
        """Return `postprocess(model.decode(jobs, n, settings))`, computed in a decoding thread.

        When the queue is full, a `request` gets a 429 if its client already has many rows in it.
        At twice that size, any request does. Jobs without a request are never rejected.
        """
        client = request.client.host if request and request.client else ""
        if (
            request
            and self.queued + len(jobs) > MAX_QUEUED
            and (self._pending[client] >= MAX_TEXTS or self.queued > 2 * MAX_QUEUED)
        ):
            raise too_many_requests(_("{count:,} rows are waiting already.", count=MAX_QUEUED))
        row_cost = self._row_cost(jobs, settings)
        queue = self._small if row_cost * len(jobs) <= _MAX_SMALL_COST else self._large
        chunk_size = max(int(MAX_TEXTS / row_cost), 1)
        results: list[DecodeResult] = []

        def collect(chunk_results: list[DecodeResult]) -> Result | None:
            results[start:] = chunk_results  # not appended: a failed batch is decoded again
            return postprocess(results) if len(results) == len(jobs) else None

        for start in range(0, max(len(jobs), 1), chunk_size):
            chunk = jobs[start : start + chunk_size]
            self._pending += Counter({client: len(jobs) - start})
            try:
                response: Result = await queue.put(
                    _Chunk(chunk, n, settings, cost=row_cost * len(chunk), postprocess=collect)
                )
            finally:
                self._pending -= Counter({client: len(jobs) - start})
        return response

    async def run(self) -> None:
        """Serve both queues until cancelled."""
        await asyncio.gather(self._small.run(), self._large.run())

    def _row_cost(self, jobs: Sequence[DecodeJob], settings: DecodingSettings) -> float:
        """Estimate the cost of each of a request's rows, by the longest. It is at least 1."""

        def steps(options: DecodingSettings) -> float:
            # Outputs tend to end at a third of the limit, and each kept term widens the search.
            length = (
                max(options.min_length, (options.max_length or 0) / 3)
                if self._defaults.max_length
                else 1
            )
            return max(options.beam, options.consensus) * length * (1 + 2 * len(options.keep))

        longest = max((len(job.text) for job in jobs), default=0)
        return max(steps(settings) / steps(self._defaults), 1) * max(
            longest / _ORDINARY_CHARACTERS, 1
        )


class _Queue:
    """A queue of chunks, decoded one batch at a time in `thread`.

    Without one, each batch gets a new thread: torch is slower for as long as a second thread that
    has used it is alive.
    """

    def __init__(
        self, model: Predictor, thread: Executor | None, on_batch: Callable[[int], None]
    ) -> None:
        self._model, self._thread, self._on_batch = model, thread, on_batch
        self._waiting: list[_Chunk] = []
        self._arrived = asyncio.Event()
        self.running_rows = 0

    def put(self, chunk: _Chunk) -> asyncio.Future[Any]:
        self._waiting.append(chunk)
        self._arrived.set()
        return chunk.future

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        while True:
            await self._wait_for_chunks(1)
            batch, started = self._pop_batch(), clock()
            self.running_rows = sum(len(chunk.jobs) for chunk in batch)
            await self._process(batch)
            self.running_rows = 0
            # Clients that were just answered tend to ask again, so wait briefly for as many
            # chunks. A single client never waits.
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    min(_WAIT_FRACTION * (clock() - started), _MAX_WAIT_SECONDS)
                ):
                    await self._wait_for_chunks(min(len(batch) + len(self._waiting), MAX_TEXTS))

    async def _wait_for_chunks(self, count: int) -> None:
        while len(self._waiting) < count:
            self._arrived.clear()
            await self._arrived.wait()

    def _pop_batch(self) -> list[_Chunk]:
        """Remove and return the oldest chunk, and those with the same options that fit with it."""
        first, *others = self._waiting
        batch, self._waiting = [first], []
        budget = MAX_TEXTS - first.cost
        for chunk in others:
            if chunk.n == first.n and chunk.settings == first.settings and chunk.cost <= budget:
                batch.append(chunk)
                budget -= chunk.cost
            else:
                self._waiting.append(chunk)
        return batch

    async def _process(self, batch: list[_Chunk]) -> None:
        """Decode a batch and resolve its futures. Those that are cancelled or done are skipped."""
        batch = [chunk for chunk in batch if not chunk.future.done()]
        if not batch:
            return
        thread = self._thread or ThreadPoolExecutor(1, "large")
        try:
            results = await asyncio.wrap_future(thread.submit(self._decode, batch))
        except Exception as error:
            if len(batch) == 1 and not batch[0].future.done():
                batch[0].future.set_exception(error)
            for chunk in batch:  # retry each alone, so that only the faulty one fails
                await self._process([chunk])
        else:
            for chunk, result in zip(batch, results, strict=True):
                if not chunk.future.done():
                    chunk.future.set_result(result)
        finally:
            if thread is not self._thread:
                thread.shutdown(wait=False)

    def _decode(self, batch: list[_Chunk]) -> list[Any]:
        jobs = [job for chunk in batch for job in chunk.jobs]
        # Only the error of a chunk that is alone reaches a client, so the first's language serves.
        first = batch[0]
        results = iter(first.context.run(self._model.decode, jobs, first.n, first.settings))
        self._on_batch(len(jobs))
        return [
            chunk.context.run(chunk.postprocess, list(islice(results, len(chunk.jobs))))
            for chunk in batch
        ]


def too_many_requests(reason: str) -> HTTPException:
    return HTTPException(429, join_sentences(reason, _("Try again shortly.")), {"Retry-After": "1"})
