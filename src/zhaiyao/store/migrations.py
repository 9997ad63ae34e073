"""Everything that is known about older formats. Each function upgrades one item as it is read.

Format 2 gained optional keys over time, so those are filled in by their absence, not by version.
"""

import hashlib
import json
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from zhaiyao.data.codec import SHORT_SOURCE
from zhaiyao.data.training_rows import RowSelection, TrainingRows
from zhaiyao.i18n import _
from zhaiyao.store.files import SEEN, checksum, read_inside
from zhaiyao.text.quantities import is_name
from zhaiyao.text.tokenization.pretrained import DECODER_PROMPT, ENCODER_DECODERS, Pretrained

FORMAT_VERSION = 2

# A checkpoint's `rows_version` identifies how its run chose training and validation rows.
ROW_SELECTIONS = {
    1: RowSelection(tidy=False, fixed_split=False),
    2: RowSelection(),
    3: RowSelection(cross_validate=True),
}

# Format 1 had one kind of network, and so no settings to tell it from others.
_FORMAT_1_SETTINGS: dict[str, dict[str, object]] = {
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
# The prefixes of state_dict keys in format 1, and today's. The first that matches applies.
_FORMAT_1_PREFIXES = {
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


def migrate_validation(line: Mapping[str, Any]) -> dict[str, Any]:
    """Return a line of history.jsonl with the keys that format 1 lacked."""
    return {"metric": "rougeL", "accuracy": None, "symptoms": [], **line}


def migrate_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a config's settings with any that its format implied. Reject an unknown format."""
    version = config["format_version"]
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(_("its format, {version}, needs a newer zhaiyao", version=version))
    saved: dict[str, Any] = config["settings"]
    implied = _FORMAT_1_SETTINGS if version == 1 else {}
    return saved | {section: saved[section] | values for section, values in implied.items()}


def migrate_weights(saved: Mapping[str, Any], config: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the state_dict that was saved with `config`, under today's keys."""

    def new_key(key: str) -> str:
        prefix = next(filter(key.startswith, _FORMAT_1_PREFIXES), "")
        return _FORMAT_1_PREFIXES.get(prefix, "") + key.removeprefix(prefix)

    return (
        saved
        if config["format_version"] > 1
        else {new_key(key): weight for key, weight in saved.items()}
    )


def migrate_checksums(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Return a config with the checksum of seen.safetensors, which older configs lack."""
    if SEEN in config["sha256"] or not (folder / SEEN).exists():
        return config
    return config | {"sha256": config["sha256"] | {SEEN: checksum(read_inside(folder / SEEN))}}


def migrate_tokenizer(saved: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of tokenizer.json with every key that it has today."""
    saved = {"cleaning": {}, "selector": None, "short_source": SHORT_SOURCE} | saved
    saved = {"usual_words": [], "calibration": []} | saved
    # Amounts were once listed here too, beside names such as CT.
    saved["usual_codes"] = list(filter(is_name, saved.get("usual_codes", ())))
    config = saved.get("config", {})
    if config.get("model_type") in ENCODER_DECODERS and not config.get(DECODER_PROMPT):
        pretrained = Pretrained(config, saved["files"])
        start = pretrained.library_config().decoder_start_token_id
        config[DECODER_PROMPT] = [start, *pretrained.tokenizer("")["input_ids"][:-1]]
    return saved


def migrate_checkpoint(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a checkpoint's values with every key that it has today, except `rows`."""
    return {
        "known_held_out": values["known"][:0],
        "rows_version": 1,
        "cuts": [],
        "launch": None,
        **values,
    }


def has_same_rows(values: Mapping[str, Any], rows: TrainingRows) -> bool:
    """Whether a checkpoint's run began with these rows. Older ones have another checksum."""
    if "rows" in values:
        return bool(values["rows"] == rows.checksum)
    digest = hashlib.sha256(b"%d" % len(rows.train))
    for pair in chain(rows.train, rows.valid):
        digest.update(json.dumps([pair.source, *pair.targets]).encode())
    return bool(values["data"] == digest.hexdigest())
