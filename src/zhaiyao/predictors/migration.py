"""Folders of an older format, brought to today's as they are read."""

from collections.abc import Mapping
from typing import Any, TypeVar

Weight = TypeVar("Weight")

# Format 1 had one kind of network, and so no settings to tell it from others.
_IMPLIED_BY_1: dict[str, dict[str, object]] = {
    "model": {
        "bidirectional": True,
        "first_state": "mean",
        "attention": "general",
        "copying": True,
        "match_cues": True,
        "layer_norm": True,
        "tie": "all",
    },
    "training": {"decay": True, "beta2": 0.98, "keep": "best"},
}
_MOVED_AFTER_1 = {
    "embedding.output_bias": "output.bias",
    "encoder.left.": "encoder.layers.0.0.",
    "encoder.right.": "encoder.layers.0.1.",
    "encoder_norm.": "encoder.norm.",
    "bridge.": "decoder.stack.bridge.",
    "decoder.": "decoder.stack.layers.0.",
    "decoder_norm.": "decoder.stack.norm.",
    "query.": "decoder.attention.query.",
    "cue_weights.": "decoder.attention.cue_weights.",
    "output.": "decoder.combine.0.",
    "gate.": "decoder.gate.",
}


def migrate_settings(saved: dict[str, Any], version: int) -> dict[str, Any]:
    """Return saved settings with all that their format left unsaid."""
    if version > 1:
        return saved
    return saved | {section: saved[section] | said for section, said in _IMPLIED_BY_1.items()}


def migrate_weights(saved: Mapping[str, Weight], version: int) -> Mapping[str, Weight]:
    """Return saved weights under today's names."""

    def moved(name: str) -> str:
        old = next(filter(name.startswith, _MOVED_AFTER_1), "")
        return _MOVED_AFTER_1.get(old, "") + name.removeprefix(old)

    return saved if version > 1 else {moved(name): weight for name, weight in saved.items()}
