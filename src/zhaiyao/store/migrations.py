"""Everything that is known about older formats. Each function upgrades one part as it is read.

Format 2 gained optional keys over time, so those are filled in by their absence, not by version.
"""

import hashlib
import json
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from zhaiyao.data.codec import SHORT_SOURCE
from zhaiyao.data.training_rows import RowSelection, TrainingRows
from zhaiyao.store.files import SEEN, checksum, read_inside
from zhaiyao.text.quantities import is_name
from zhaiyao.text.tokenization.pretrained import DECODER_PROMPT, ENCODER_DECODERS, Pretrained

FORMAT_VERSION = 2

# A checkpoint's `rows_version` names the way in which its run chose rows.
ROW_SELECTIONS = {1: RowSelection(tidy=False, fixed_split=False), 2: RowSelection()}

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


def migrate_checksums(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Return a config with a checksum of the fingerprints, which it may lack."""
    if SEEN in config["sha256"] or not (folder / SEEN).exists():
        return config
    return config | {"sha256": config["sha256"] | {SEEN: checksum(read_inside(folder / SEEN))}}


def migrate_tokenizer(saved: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of tokenizer.json with every key that it has today."""
    saved = {"cleaning": {}, "selector": None, "short_source": SHORT_SOURCE} | saved
    # Amounts were once listed here too, beside names such as CT.
    saved["usual_codes"] = list(filter(is_name, saved.get("usual_codes", ())))
    config = saved.get("config", {})
    if config.get("model_type") in ENCODER_DECODERS and not config.get(DECODER_PROMPT):
        pretrained = Pretrained(config, saved["files"])
        start = pretrained.library_config().decoder_start_token_id
        config[DECODER_PROMPT] = [start, *pretrained.tokenizer("")["input_ids"][:-1]]
    return saved


def migrate_checkpoint(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a checkpoint's values with every key that it has today, but for `rows`."""
    return {"known_held_out": values["known"][:0], "rows_version": 1, "cuts": [], **values}


def began_with(values: Mapping[str, Any], rows: TrainingRows) -> bool:
    """Say whether a checkpoint's run began with these rows, by whichever checksum it holds."""
    if "rows" in values:
        return bool(values["rows"] == rows.checksum)
    digest = hashlib.sha256(b"%d" % len(rows.train))
    for pair in chain(rows.train, rows.valid):
        digest.update(json.dumps([pair.source, *pair.targets]).encode())
    return bool(values["data"] == digest.hexdigest())
