"""The ONNX Runtime backend: an exported network behind the search's interface. It needs no torch.

The graph `start` takes `sources` [B, S], and returns `memory0`, ... and `state0`, ....

The graph `step` takes those, and:
    tokens [B, K], banned [B, K, any]    as in `Backend.candidates`
    count [C]                            ones, as many as there are to be candidates
It returns:
    best, ids [B, K, C]                  the top probabilities and their token ids
    probs, attention, copy_share         as in `contract.Step`, the last two only if they exist
    next_state0, ...                     the new state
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
    Floats,
    Ids,
    Item,
    LossTotals,
    Memory,
    Result,
    State,
    Step,
    all_token_ids,
)
from zhaiyao.errors import import_extra
from zhaiyao.models.threads import map_in_context

START_GRAPH, STEP_GRAPH = "start.onnx", "step.onnx"


class OnnxBackend:
    """Implements `contract.Backend` for two serialized graphs. Memory and state are flat tuples."""

    min_rows_per_worker = 4

    def __init__(self, start: bytes, step: bytes) -> None:
        self._start, self._step = _session(start), _session(step)
        self.workers = min(_num_cores(), MAX_WORKERS)
        self._pool = ThreadPoolExecutor(self.workers, "decoding")
        self._input_names = [node.name for node in self._step.get_inputs()]
        output_names = [node.name for node in self._step.get_outputs()]
        self._state_names = [name for name in output_names if name.startswith("next_")]
        self._step_fields = [name for name in output_names if name in Step._fields]

    def total_loss(self, batches: Iterable[Batch]) -> LossTotals:
        total, tokens, correct, state = 0.0, 0, 0, None
        for batch in batches:
            memory, initial_state = self.start(batch.sources)
            state = state if batch.continues else initial_state
            for inputs, targets in zip(batch.inputs.T, batch.targets.T, strict=True):
                probs, state, *_ = self.step(memory, state, inputs[:, None])
                probs, labels = probs[targets != PAD, 0], targets[targets != PAD]
                labels[labels >= probs.shape[1]] = UNK  # out of vocabulary
                total -= float(_log(probs[np.arange(len(labels)), labels]).sum())
                correct += int(np.sum((probs.argmax(1) == labels) & (labels != UNK)))
                tokens += len(labels)
        return LossTotals(total, tokens, correct)

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
        return map_in_context(self._pool, work, batches) if len(batches) > 1 else map(work, batches)

    def start(self, sources: Ids) -> tuple[Memory, State]:
        arrays = tuple(self._start.run(None, {"sources": sources}))
        return arrays[: -len(self._state_names)], arrays[-len(self._state_names) :]

    def step(self, memory: Memory, state: State, tokens: Ids) -> Step:
        none_banned = np.empty((*tokens.shape, 0), np.int64)
        outputs, state = self._run(self._step_fields, memory, state, tokens, none_banned, count=1)
        return Step(outputs["probs"], state, outputs.get("attention"), outputs.get("copy_share"))

    def candidates(
        self, memory: Memory, state: State, tokens: Ids, banned: Ids, count: int | None
    ) -> tuple[Floats, Ids, State]:
        if count:
            outputs, state = self._run(["best", "ids"], memory, state, tokens, banned, count)
            return _log(outputs["best"]), outputs["ids"], state
        outputs, state = self._run(["probs"], memory, state, tokens, banned, count=1)
        return _log(outputs["probs"]), all_token_ids(outputs["probs"]), state

    def select_rows(self, memory: Memory, rows: Ids) -> Memory:
        return tuple(array[rows] for array in memory)

    def select_beams(self, state: State, rows: Ids, beams: Ids) -> State:
        return tuple(array[rows[:, None], beams] for array in state)

    def _run(
        self, names: list[str], memory: Memory, state: State, tokens: Ids, banned: Ids, count: int
    ) -> tuple[dict[str, Any], State]:
        """Run the graph `step`. Return the outputs with these names, and the new state."""
        inputs = [tokens, banned, np.ones(count, np.int64), *memory, *state]
        outputs = self._step.run(
            names + self._state_names, dict(zip(self._input_names, inputs, strict=True))
        )
        return dict(zip(names, outputs, strict=False)), tuple(outputs[len(names) :])


def _session(graph: bytes) -> Any:
    runtime = import_extra("onnxruntime", "export")
    runtime.disable_telemetry_events()  # for the builds that ignore the environment variable
    options = runtime.SessionOptions()
    options.intra_op_num_threads = max(_num_cores() // MAX_WORKERS, 1)
    options.log_severity_level = 4  # errors are raised, so they need not be logged too
    options.enable_mem_pattern = False  # it plans for shapes that do not recur
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _num_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _log(probs: Floats) -> Floats:
    """As `np.log`, without a warning for the zero probability of a banned token."""
    with np.errstate(divide="ignore"):
        return np.log(probs)
