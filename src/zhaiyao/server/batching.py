"""The queues in front of the model. Requests that wait together are decoded together.

Small requests have a queue and a thread of their own, so they never wait for a large one. Large
ones take turns, a slice at a time.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fastapi import HTTPException, Request

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.inference.jobs import DecodeResult, Job
from zhaiyao.inference.predictor import Predictor
from zhaiyao.server.schemas import MAX_QUEUED, MAX_TEXTS

Result = TypeVar("Result")

_GATHERING = 0.25  # of the last batch's time
_LONGEST_GATHERING = 0.05  # seconds
_SMALL = 8  # the work of so many usual rows
_USUAL_TEXT = 4000  # characters


@dataclass
class _Slice:
    """Some of a request's rows. `work` is how many usual rows would take as long."""

    jobs: Sequence[Job]
    options: tuple[int, DecodingSettings]
    work: float
    finish: Callable[[list[DecodeResult]], Any]
    result: asyncio.Future[Any] = field(default_factory=asyncio.Future)


class Batcher:
    """Has the model work on small requests in `thread`. `observe` is told each batch's size."""

    def __init__(self, model: Predictor, thread: Executor, observe: Callable[[int], None]) -> None:
        self._model, self._unanswered = model, Counter[str]()
        self._small, self._large = _Queue(model, thread, observe), _Queue(model, None, observe)

    @property
    def queued(self) -> int:
        """The rows that wait."""
        return self._unanswered.total() - self._small.working - self._large.working

    async def decode(
        self,
        request: Request | None,
        jobs: Sequence[Job],
        n: int,
        settings: DecodingSettings,
        finish: Callable[[list[DecodeResult]], Result],
    ) -> Result:
        """As `Predictor.decode`, and then `finish`, in the model's thread.

        When the queue is full, a `request` is refused if its own address has many rows in it.
        """
        client = request.client.host if request and request.client else ""
        if request and self.queued + len(jobs) > MAX_QUEUED and self._is_greedy(client):
            raise busy(f"{MAX_QUEUED:,} rows are waiting already.")
        longest = max((len(job.text) for job in jobs), default=0)
        each = self._work_of_a_row(settings) * max(longest / _USUAL_TEXT, 1)
        queue = self._small if each * len(jobs) <= _SMALL else self._large
        size, rows = max(int(MAX_TEXTS / each), 1), list[DecodeResult]()

        def collect(found: list[DecodeResult]) -> Result | None:
            rows[start:] = found  # a slice whose batch failed is decoded again
            return finish(rows) if len(rows) == len(jobs) else None

        self._unanswered += Counter({client: len(jobs)})
        left = len(jobs)
        try:
            for start in range(0, max(len(jobs), 1), size):
                some = jobs[start : start + size]
                result: Result = await queue.put(
                    _Slice(some, (n, settings), each * len(some), collect)
                )
                self._unanswered -= Counter({client: len(some)})
                left -= len(some)
        finally:
            self._unanswered -= Counter({client: left})
        return result

    async def run(self) -> None:
        """Work until cancelled."""
        await asyncio.gather(self._small.run(), self._large.run())

    def _is_greedy(self, client: str) -> bool:
        return self._unanswered[client] >= MAX_TEXTS or self.queued > 2 * MAX_QUEUED

    def _work_of_a_row(self, settings: DecodingSettings) -> float:
        """Estimate it, as a multiple of what the model's own settings take."""

        def steps(each: DecodingSettings) -> float:
            # Outputs tend to end at a third of the limit, and each kept term widens the search.
            length = max(each.min_length, (each.max_length or 0) / 3) if own.max_length else 1
            return max(each.beam, each.consensus) * length * (1 + 2 * len(each.keep))

        own = self._model.decoding
        return max(steps(settings) / steps(own), 1)


class _Queue:
    """Decodes one batch at a time, in `thread`.

    With none, each batch gets a new one: torch is slower while a second thread that used it lives.
    """

    def __init__(
        self, model: Predictor, thread: Executor | None, observe: Callable[[int], None]
    ) -> None:
        self._model, self._thread, self._observe = model, thread, observe
        self._waiting: list[_Slice] = []
        self._arrived = asyncio.Event()
        self.working = 0  # rows

    def put(self, item: _Slice) -> asyncio.Future[Any]:
        self._waiting.append(item)
        self._arrived.set()
        return item.result

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        while True:
            await self._gathered(1)
            batch, began = self._take(), clock()
            self.working = sum(len(item.jobs) for item in batch)
            await self._answer(batch)
            self.working = 0
            # Clients that were just answered tend to ask again. A lone one never waits.
            expected = min(len(batch) + len(self._waiting), MAX_TEXTS)
            with suppress(TimeoutError):
                async with asyncio.timeout(min(_GATHERING * (clock() - began), _LONGEST_GATHERING)):
                    await self._gathered(expected)

    async def _gathered(self, count: int) -> None:
        while len(self._waiting) < count:
            self._arrived.clear()
            await self._arrived.wait()

    def _take(self) -> list[_Slice]:
        """Take the oldest slice, and those with the same options that there is room for."""
        options, room = self._waiting[0].options, float(MAX_TEXTS)
        taken, left = list[_Slice](), list[_Slice]()
        for item in self._waiting:
            fits = item.options == options and (item.work <= room or not taken)
            (taken if fits else left).append(item)
            room -= item.work * fits
        self._waiting = left
        return taken

    async def _answer(self, batch: list[_Slice]) -> None:
        if not (batch := [item for item in batch if not item.result.done()]):
            return
        thread = self._thread or ThreadPoolExecutor(1, "large")
        try:
            results = await asyncio.wrap_future(thread.submit(self._decode, batch))
        except Exception as error:
            if len(batch) == 1 and not batch[0].result.done():
                batch[0].result.set_exception(error)
            for item in batch:  # alone, so that only the one at fault fails
                await self._answer([item])
        else:
            for item, result in zip(batch, results, strict=True):
                if not item.result.done():
                    item.result.set_result(result)
        finally:
            if thread is not self._thread:
                thread.shutdown(wait=False)

    def _decode(self, batch: list[_Slice]) -> list[Any]:
        jobs = [job for item in batch for job in item.jobs]
        found = iter(self._model.decode(jobs, *batch[0].options))
        self._observe(len(jobs))
        return [item.finish([next(found) for _ in item.jobs]) for item in batch]


def busy(reason: str) -> HTTPException:
    return HTTPException(429, f"{reason} Try again shortly.", {"Retry-After": "1"})
