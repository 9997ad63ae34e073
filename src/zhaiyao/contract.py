"""The interfaces between networks, the trainer and the search, so that each works with any other.

Nothing here imports torch at run time: a `Backend` may be an exported ONNX model.

Axes in the shapes given here and in `models/` and `search/`:
    B batch rows        K beams per row      S source positions    T target positions
    V vocabulary size   E embedding size     H hidden size         C candidate tokens
    N any flattened leading axes

Token ids: four reserved ids, then the vocabulary, then the *extended vocabulary* of a
pointer-generator (See et al. 2017). Each row numbers the out-of-vocabulary (OOV) tokens of its own
source from V upward, so that they can be copied.

A source id may carry a feature in the bits from `FEATURE_SHIFT` upward: the token's id in a
pretrained encoder's vocabulary, or its word tag.

A language model is a network that ignores its sources. Each of them is then a single EOS.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

PAD, UNK, BOS, EOS = range(4)
RESERVED = 4  # the number of reserved ids
FEATURE_SHIFT = 32
MAX_WORKERS = 4  # threads that each decode a batch. More would only wait for the GIL

Item = TypeVar("Item")
Result = TypeVar("Result")

Ids: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]

Memory: TypeAlias = Any
"""The encoded sources, as nested tuples of arrays [B, ...]. Constant, and shared by all beams."""

State: TypeAlias = Any
"""The decoder's state for each hypothesis, as nested tuples of arrays [B, K, ...]."""


def map_arrays(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply a function to each array in nested tuples or NamedTuples. None stays None."""
    if not isinstance(tree, tuple):
        return None if tree is None else function(tree)
    return getattr(tree, "_make", tuple)(map_arrays(function, child) for child in tree)


def flatten_arrays(tree: Any) -> list[Any]:
    """Return the arrays in nested tuples as a flat list, depth first."""
    arrays: list[Any] = []
    map_arrays(arrays.append, tree)
    return arrays


def unflatten_arrays(like: Any, arrays: Iterable[Any]) -> Any:
    """Undo `flatten_arrays`: nest the arrays in the same structure as `like`."""
    remaining = iter(arrays)
    return map_arrays(lambda _: next(remaining), like)


def all_token_ids(scores: Floats) -> Ids:
    """Return the token id [B, K, V] of each score [B, K, V], which is its index."""
    return np.broadcast_to(np.arange(scores.shape[-1]), scores.shape)


class Batch(NamedTuple):
    """Token ids for teacher forcing, padded on the right with PAD."""

    sources: Ids  # [B, S], each ending in EOS
    inputs: Ids  # [B, T], the token before each target
    targets: Ids  # [B, T], each ending in EOS unless it was truncated
    continues: bool = False  # each row continues the same row of the previous batch


class Loss(NamedTuple):
    """A network's loss on one batch."""

    total: Tensor  # summed over tokens: the negative log-likelihood, plus regularizers in training
    tokens: int  # the number of targets that are not padding
    correct: Tensor  # targets that were the top prediction. Only in a language model's evaluation
    state: State  # after the last input


class LossTotals(NamedTuple):
    """The fields of `Loss`, summed over batches."""

    total: float
    tokens: int
    correct: int


class Step(NamedTuple):
    """The result of one decoding step. A network with no attention or no copying gives None there.

    A `Network` returns tensors, and a `Backend` returns NumPy arrays.
    """

    probs: Any  # of the next token: [B, K, V + S] with copying, else over the output vocabulary
    state: State
    attention: Any  # [B, K, S], the attention weights
    copy_share: Any  # [B, K], the probability of copying, 1 - p_gen in See et al. 2017


class Network(Protocol):
    """A trainable model. Memory and state are passed and returned, never kept on the module."""

    def loss(self, batch: Batch, state: State = None, teacher_forcing: float = 1) -> Loss:
        """Return the loss of a batch.

        Args:
            state: the previous batch's `Loss.state`, which is used if `batch.continues`.
            teacher_forcing: the probability that an input is the reference token. Otherwise it is
                the network's own prediction (scheduled sampling, Bengio et al. 2015).
        """

    def start(self, sources: Tensor) -> tuple[Memory, State]:
        """Encode sources [B, S]. Return the memory, and the initial state with K = 1."""

    def step(self, memory: Memory, state: State, tokens: Tensor) -> Step:
        """Feed each hypothesis its last token [B, K], and predict the next."""


class Backend(Protocol):
    """A network as the search sees it: it takes NumPy arrays, and returns the top candidates."""

    workers: int  # how many batches `map` works on at once
    min_rows_per_worker: int  # the smallest batch that is worth a thread of its own

    def total_loss(self, batches: Iterable[Batch]) -> LossTotals:
        """Return the loss under teacher forcing, summed over the batches."""

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
        """Yield `work(batch)` for each batch, in order. Several may run at once, in threads."""

    def start(self, sources: Ids) -> tuple[Memory, State]:
        """As `Network.start`."""

    def step(self, memory: Memory, state: State, tokens: Ids) -> Step:
        """As `Network.step`."""

    def candidates(
        self, memory: Memory, state: State, tokens: Ids, banned: Ids, count: int | None
    ) -> tuple[Floats, Ids, State]:
        """Take a step. Return the top tokens' log-probabilities and ids [B, K, C], and the state.

        Args:
            tokens: [B, K] the last token of each hypothesis.
            banned: [B, K, any] tokens whose probability is set to zero.
            count: the most candidates to return, best first. None returns all, in order of id.
        """

    def select_rows(self, memory: Memory, rows: Ids) -> Memory:
        """Return the memory of only the rows at these indices."""

    def select_beams(self, state: State, rows: Ids, beams: Ids) -> State:
        """Return the state of only these rows [B'], and in each of them these beams [B', K']."""
