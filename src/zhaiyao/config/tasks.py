"""The tasks, and everything that differs between them.

Other modules ask a task for one of these properties, and never compare it with a name.
"""

from enum import StrEnum


class Task(StrEnum):
    """What a model is trained to do. Each member equals its name in `--task`."""

    SUMMARIZE = "summarize"
    TRANSLATE = "translate"
    LM = "lm"

    @property
    def is_seq2seq(self) -> bool:
        """Whether rows are (source, target) pairs. A language model's rows are single texts."""
        return self is not Task.LM

    @property
    def condenses(self) -> bool:
        """Whether a target is shorter than its source, and mostly made of the source's words."""
        return self is Task.SUMMARIZE

    @property
    def is_cross_lingual(self) -> bool:
        """Whether sources and targets are in different languages."""
        return self is Task.TRANSLATE

    @property
    def default_preset(self) -> str:
        return {"summarize": "pointer", "translate": "translator", "lm": "language-model"}[self]

    @property
    def default_metrics(self) -> tuple[str, ...]:
        """The metrics for generated text. A language model is scored by perplexity instead."""
        return ("bleu", "chrf", "bleu-k") if self.is_cross_lingual else ("rouge",)
