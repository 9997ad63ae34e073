"""An exported network behind the search's interface, on ONNX Runtime. It needs no torch.

The graph `start` takes `sources`, and gives `memory0`... and `state0`.... The graph `step` takes
those, with `tokens`, `banned`, and a `count` of ones. It gives the `best` probabilities and their
`ids`, all the `probs`, any `attention` and `copy_share`, and `next_state0`....
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from zhaiyao.contract import (
    MAX_WORKERS,
    PAD,
    UNK,
    Batch,
    Ids,
    Item,
    LossTotals,
    Memory,
    Result,
    Scores,
    State,
    Step,
    every_id,
)
from zhaiyao.errors import import_extra

START, STEP = "start.onnx", "step.onnx"


class OnnxBackend:
    """Fulfils `contract.Backend`. A memory and a state are flat tuples."""

    min_rows_per_worker = 4

    def __init__(self, start: bytes, step: bytes) -> None:
        self._start, self._step = _session(start), _session(step)
        self.workers = min(_cores(), MAX_WORKERS)
        self._pool = ThreadPoolExecutor(self.workers, "decoding")
        self._inputs = [each.name for each in self._step.get_inputs()]
        outputs = [each.name for each in self._step.get_outputs()]
        self._states = [name for name in outputs if name.startswith("next_")]
        self._views = outputs[2 : -len(self._states)]

    def measure(self, batches: Iterable[Batch]) -> LossTotals:
        total, tokens, correct, state = 0.0, 0, 0, None
        for batch in batches:
            memory, first = self.start(batch.sources)
            state = state if batch.continues else first
            for inputs, targets in zip(batch.inputs.T, batch.targets.T, strict=True):
                probs, state, *_ = self.step(memory, state, inputs[:, None])
                probs, wanted = probs[targets != PAD, 0], targets[targets != PAD]
                wanted[wanted >= probs.shape[1]] = UNK
                total -= float(_log(probs[np.arange(len(wanted)), wanted]).sum())
                correct += int(np.sum((probs.argmax(1) == wanted) & (wanted != UNK)))
                tokens += len(wanted)
        return LossTotals(total, tokens, correct)

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
        return self._pool.map(work, batches) if len(batches) > 1 else map(work, batches)

    def start(self, sources: Ids) -> tuple[Memory, State]:
        parts = tuple(self._start.run(None, {"sources": sources}))
        return parts[: -len(self._states)], parts[-len(self._states) :]

    def step(self, memory: Memory, state: State, tokens: Ids) -> Step:
        nothing = np.empty((*tokens.shape, 0), np.int64)
        views, state = self._run(self._views, memory, state, tokens, nothing, 1)
        named = dict(zip(self._views, views, strict=True))
        return Step(named["probs"], state, named.get("attention"), named.get("copy_share"))

    def candidates(
        self, memory: Memory, state: State, tokens: Ids, banned: Ids, count: int | None
    ) -> tuple[Scores, Ids, State]:
        wanted = ["best", "ids"] if count else ["probs"]
        (probs, *ids), state = self._run(wanted, memory, state, tokens, banned, count or 1)
        return _log(probs), ids[0] if ids else every_id(probs), state

    def select_rows(self, memory: Memory, rows: Ids) -> Memory:
        return tuple(part[rows] for part in memory)

    def select_beams(self, state: State, rows: Ids, beams: Ids) -> State:
        return tuple(part[rows[:, None], beams] for part in state)

    def _run(
        self, wanted: list[str], memory: Memory, state: State, tokens: Ids, banned: Ids, count: int
    ) -> tuple[list[Any], State]:
        given = tokens, banned, np.ones(count, np.int64), *memory, *state
        found = self._step.run(wanted + self._states, dict(zip(self._inputs, given, strict=True)))
        return found[: len(wanted)], tuple(found[len(wanted) :])


def _session(graph: bytes) -> Any:
    runtime = import_extra("onnxruntime", "export")
    runtime.disable_telemetry_events()  # for the builds that ignore the environment
    options = runtime.SessionOptions()
    options.intra_op_num_threads = max(_cores() // MAX_WORKERS, 1)
    options.log_severity_level = 4  # errors are raised
    options.enable_mem_pattern = False  # it plans for shapes that do not come again
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _log(probs: Scores) -> Scores:
    with np.errstate(divide="ignore"):
        return np.log(probs)
