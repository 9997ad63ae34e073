"""The queue in front of the model. Requests that wait together are decoded together."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from fastapi import HTTPException

from zhaiyao.config import DecodingSettings
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.jobs import Found, Job
from zhaiyao.server.schemas import MAX_QUEUED, MAX_TEXTS

_GATHERING = 0.25  # of the last batch's time
_LONGEST_GATHERING = 0.05  # seconds


@dataclass
class _Request:
    jobs: Sequence[Job]
    options: tuple[int, DecodingSettings]
    finish: Callable[[Found], Any]
    result: asyncio.Future[Any] = field(default_factory=asyncio.Future)


class Batcher:
    """Has the model work on one batch at a time, in `thread`. `observe` is told its size."""

    def __init__(self, model: Predictor, thread: Executor, observe: Callable[[int], None]) -> None:
        self._model, self._thread, self._observe = model, thread, observe
        self._waiting: list[_Request] = []
        self._arrived = asyncio.Event()

    @property
    def queued(self) -> int:
        return sum(len(request.jobs) for request in self._waiting)

    async def ranked(
        self,
        jobs: Sequence[Job],
        n: int,
        settings: DecodingSettings,
        finish: Callable[[Found], Any] = list,
        patient: bool = False,
    ) -> Any:
        """As `Predictor.ranked`, and then `finish`. A full queue takes only `patient` requests."""
        if self.queued + len(jobs) > MAX_QUEUED and not patient:
            raise busy(f"{MAX_QUEUED:,} rows are waiting already.")
        request = _Request(jobs, (n, settings), finish)
        self._waiting.append(request)
        self._arrived.set()
        return await request.result

    async def run(self) -> None:
        """Work until cancelled."""
        clock = asyncio.get_running_loop().time
        while True:
            await self._gathered(1)
            batch, began = self._take(), clock()
            await self._answer(batch)
            # Clients that were just answered tend to ask again. A lone one never waits.
            expected = min(len(batch) + len(self._waiting), MAX_TEXTS)
            with suppress(TimeoutError):
                async with asyncio.timeout(min(_GATHERING * (clock() - began), _LONGEST_GATHERING)):
                    await self._gathered(expected)

    async def _gathered(self, count: int) -> None:
        while len(self._waiting) < count:
            self._arrived.clear()
            await self._arrived.wait()

    def _take(self) -> list[_Request]:
        """Take the oldest request, and those with the same options that there is room for."""
        options, room = self._waiting[0].options, MAX_TEXTS
        taken, left = list[_Request](), list[_Request]()
        for request in self._waiting:
            fits = request.options == options and (len(request.jobs) <= room or not taken)
            (taken if fits else left).append(request)
            room -= len(request.jobs) * fits
        self._waiting = left
        return taken

    async def _answer(self, batch: list[_Request]) -> None:
        if not (batch := [request for request in batch if not request.result.done()]):
            return
        try:
            results = await asyncio.wrap_future(self._thread.submit(self._decode, batch))
        except Exception as error:
            if len(batch) == 1 and not batch[0].result.done():
                batch[0].result.set_exception(error)
            for request in batch:  # alone, so that only the one at fault fails
                await self._answer([request])
        else:
            for request, result in zip(batch, results, strict=True):
                if not request.result.done():
                    request.result.set_result(result)

    def _decode(self, batch: list[_Request]) -> list[Any]:
        jobs = [job for request in batch for job in request.jobs]
        found = iter(self._model.ranked(jobs, *batch[0].options))
        self._observe(len(jobs))
        return [request.finish([next(found) for _ in request.jobs]) for request in batch]


def busy(reason: str) -> HTTPException:
    return HTTPException(429, f"{reason} Try again shortly.", {"Retry-After": "1"})
