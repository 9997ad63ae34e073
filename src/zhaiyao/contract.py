"""What every network offers, so that one trainer and one search serve them all.

Nothing here imports torch at run time: a `Backend` can as well be an exported model.

Axes, here and in `models/` and `search/`:
    B rows          K beams of a row     S source positions    T target positions
    V vocabulary    E embedding size     H hidden size         C candidates

Token ids: four reserved ones, then the vocabulary, then the *extension*: each row numbers the
unknown tokens of its own source from V upward, so that they can be copied.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

PAD, UNK, BOS, EOS = range(4)
RESERVED = 4

Ids: TypeAlias = NDArray[np.int64]
Scores: TypeAlias = NDArray[np.float32]

Memory: TypeAlias = Any
"""Named tuples of arrays [B, ...]: the encoded sources, fixed and shared by a row's beams."""

State: TypeAlias = Any
"""Named tuples of arrays [B, K, ...]: all that a hypothesis remembers."""


def map_arrays(function: Callable[[Any], Any], parts: Any) -> Any:
    """Apply a function to each array of a memory or a state."""
    if not hasattr(parts, "_make"):
        return function(parts)
    return parts._make(map_arrays(function, part) for part in parts)


class Batch(NamedTuple):
    """Rows padded on the right with PAD."""

    sources: Ids  # [B, S], each ending in EOS
    targets: Ids  # [B, T], each ending in EOS unless it was cut


class Step(NamedTuple):
    """A network's view of the next token."""

    log_probs: Tensor  # [B, K, V + S], over the vocabulary and its extension
    state: State
    attention: Tensor  # [B, K, S]
    copy_share: Tensor  # [B, K], the part of the probability that comes from copying


class Network(Protocol):
    """A trainable model. Memory and state are passed and returned, never kept on the module."""

    def loss(self, sources: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the summed loss of a `Batch`, and the number of target tokens in it."""

    def start(self, sources: Tensor) -> tuple[Memory, State]:
        """Encode sources [B, S]. The first state has one beam."""

    def step(self, memory: Memory, state: State, tokens: Tensor) -> Step:
        """Advance each hypothesis by its last token [B, K]."""


class Backend(Protocol):
    """A network as the search sees it: NumPy in, and only the best candidates out."""

    def start(self, sources: Ids) -> tuple[Memory, State]:
        """As `Network.start`."""

    def candidates(
        self, memory: Memory, state: State, tokens: Ids, banned: Ids, count: int
    ) -> tuple[Scores, Ids, State]:
        """Return the log-probabilities and ids [B, K, C] of the best tokens, and the new state.

        `banned` [B, K, any] lists the tokens that a hypothesis may not take. C is at most `count`.
        """

    def select_rows(self, memory: Memory, rows: Ids) -> Memory:
        """Keep the given rows of a memory."""

    def select_beams(self, state: State, rows: Ids, beams: Ids) -> State:
        """Keep the given rows of a state, and of each the beams [len(rows), K]."""
