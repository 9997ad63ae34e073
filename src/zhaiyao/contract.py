"""What every network offers, so that one trainer and one search serve them all.

Nothing here imports torch at run time: a `Backend` may be an exported model.

Axes, here and in `models/` and `search/`:
    B rows          K beams of a row     S source positions    T target positions
    V vocabulary    E embedding size     H hidden size         C candidates

Token ids: four reserved ones, then the vocabulary, then the *extension*: each row numbers the
unknown tokens of its own source from V upward, so that they can be copied.

For a network with a pretrained encoder, a source's id also holds that encoder's own id for the
token, in its bits from PIECE_SHIFT upward.

A language model is a network that ignores its sources, which are then a lone EOS each.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

PAD, UNK, BOS, EOS = range(4)
RESERVED = 4
PIECE_SHIFT = 32
MAX_WORKERS = 4  # batches that are decoded at once. More would wait for the interpreter

Item = TypeVar("Item")
Result = TypeVar("Result")

Ids: TypeAlias = NDArray[np.int64]
Scores: TypeAlias = NDArray[np.float32]

Memory: TypeAlias = Any
"""Nested tuples of arrays [B, ...]: the encoded sources, fixed and shared by a row's beams."""

State: TypeAlias = Any
"""Nested tuples of arrays [B, K, ...]: all that a hypothesis remembers."""


def map_arrays(function: Callable[[Any], Any], parts: Any) -> Any:
    """Apply a function to each array of a memory or a state. A part that is None stays None."""
    if not isinstance(parts, tuple):
        return None if parts is None else function(parts)
    return getattr(parts, "_make", tuple)(map_arrays(function, part) for part in parts)


def arrays_of(parts: Any) -> list[Any]:
    """Return the arrays of a memory or a state, in order."""
    arrays: list[Any] = []
    map_arrays(arrays.append, parts)
    return arrays


def with_arrays(like: Any, arrays: Iterable[Any]) -> Any:
    """Undo `arrays_of`, given a memory or a state of the same form."""
    rest = iter(arrays)
    return map_arrays(lambda _: next(rest), like)


def every_id(scores: Scores) -> Ids:
    """Return the id that each score [B, K, V] belongs to."""
    return np.broadcast_to(np.arange(scores.shape[-1]), scores.shape)


class Batch(NamedTuple):
    """Rows padded on the right with PAD."""

    sources: Ids  # [B, S], each ending in EOS
    inputs: Ids  # [B, T], the token before each target
    targets: Ids  # [B, T], each ending in EOS unless it was cut
    continues: bool = False  # each row goes on where that of the batch before stopped


class Loss(NamedTuple):
    """How a network did on a batch."""

    total: Tensor  # summed over tokens. Only in training does it hold more than their -log p
    tokens: int
    correct: Tensor  # targets that were its first choice. Counted in a language model's evaluation
    state: State  # after the last input


class LossTotals(NamedTuple):
    """The sums of `Loss` over some batches."""

    total: float
    tokens: int
    correct: int


class Step(NamedTuple):
    """A network's view of the next token. What a network does not have is None.

    A `Network` gives tensors, and a `Backend` gives NumPy arrays.
    """

    probs: Any  # [B, K, V + S] if it copies, else over the tokens that it can write
    state: State
    attention: Any  # [B, K, S]
    copy_share: Any  # [B, K], the part of the probability that comes from copying


class Network(Protocol):
    """A trainable model. Memory and state are passed and returned, never kept on the module."""

    def loss(self, batch: Batch, state: State = None, teacher_forcing: float = 1) -> Loss:
        """Score a batch. One that continues another goes on from that one's `state`.

        Each input is the true token with the chance `teacher_forcing`, else the network's guess.
        """

    def start(self, sources: Tensor) -> tuple[Memory, State]:
        """Encode sources [B, S]. The first state has one beam."""

    def step(self, memory: Memory, state: State, tokens: Tensor) -> Step:
        """Advance each hypothesis by its last token [B, K]."""


class Backend(Protocol):
    """A network as the search sees it: NumPy in, and only the best candidates out."""

    workers: int  # batches that it can work on at once
    min_rows_per_worker: int  # that are worth a lane

    def measure(self, batches: Iterable[Batch]) -> LossTotals:
        """Return the loss of some batches."""

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
        """Yield the result of some work on each batch, in order. It may do several at once."""

    def start(self, sources: Ids) -> tuple[Memory, State]:
        """As `Network.start`."""

    def step(self, memory: Memory, state: State, tokens: Ids) -> Step:
        """As `Network.step`."""

    def candidates(
        self, memory: Memory, state: State, tokens: Ids, banned: Ids, count: int | None
    ) -> tuple[Scores, Ids, State]:
        """Return the log-probabilities and ids [B, K, C] of the best tokens, and the new state.

        `banned` [B, K, any] lists the tokens that a hypothesis may not take. C is at most `count`.
        With no count, all tokens come, in the order of their ids.
        """

    def select_rows(self, memory: Memory, rows: Ids) -> Memory:
        """Keep the given rows of a memory."""

    def select_beams(self, state: State, rows: Ids, beams: Ids) -> State:
        """Keep the given rows of a state, and of each the beams [len(rows), K]."""
