"""The defaults that follow from a pretrained model, or from the rows and the time budget."""

from zhaiyao.config import Settings

_T5_RATE = 0.0004  # T5's weights are large, and need steps to match


def for_pretrained(model_type: str, writes: bool, task: object) -> tuple[str, dict[str, object]]:
    """Return the preset for a pretrained model, and what differs from it."""
    changes: dict[str, object] = {"learning_rate": _T5_RATE} if "t5" in model_type else {}
    if task == "translate" or (model_type == "marian" and task is None):
        changes |= {"task": "translate", "cut": "end", "no_repeat_ngram": 0, "whole_codes": False}
    return "pretrained-seq2seq" if writes else "pretrained-encoder", changes


def for_rows(tokens: int, settings: Settings) -> dict[str, object]:
    """Return what the default summarizer changes for rows of so many tokens in all."""
    return {}
