"""A Hugging Face model's config and tokenizer, saved with our model. Its code is never run."""

import base64
import json
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from zhaiyao.errors import InputError, MissingExtra, import_extra

ENCODER_DECODERS = "t5", "mt5", "bart", "pegasus", "marian"
ENCODERS = "bert", "roberta", "xlm-roberta", "electra", "distilbert"
KIND = "pretrained"
DECODER_PROMPT = "decoder_prompt_ids"

# These keys could name code to fetch or files to read.
_UNSAFE_KEY = re.compile(r"_.*|auto_map|.*_implementation|.*_(file|files|spm|path)|vocab|merges")
_UNUSED = re.compile("pooler|embed_positions|final_logits_bias")  # or else fixed
_quiet = partial(warnings.catch_warnings, action="ignore")  # of packages that are not needed


def transformers() -> ModuleType:
    """Import the library, with its progress bars and advice turned off."""
    library = import_extra("transformers", "pretrained")
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    return library


@contextmanager
def opening(name: str) -> Iterator[None]:
    """Turn a failure to fetch or read a model into a message."""
    try:
        with _quiet():
            yield
    except (InputError, MissingExtra):
        raise
    except Exception as error:  # the library raises many kinds
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot open the pretrained model {name} ({reason}). Give its name on the Hugging "
            "Face hub, or a folder that holds it."
        ) from None


def fetch_model(kind: str, name: str, **options: object) -> Any:
    """Load a model by one of the library's Auto classes, which would fill any gaps at random."""
    with opening(name):
        model, report = getattr(transformers(), kind).from_pretrained(
            name, trust_remote_code=False, output_loading_info=True, **options
        )
        if missing := sorted(key for key in report["missing_keys"] if not _UNUSED.search(key)):
            raise ValueError(f"its weights lack {missing[0]}")
    return model


class Pretrained:
    """A model's config, and its tokenizer's files in base 64."""

    def __init__(self, config: dict[str, Any], files: dict[str, str]) -> None:
        self.config, self._files = _safe(config), files
        if (kind := config.get("model_type")) not in ENCODER_DECODERS + ENCODERS:
            raise InputError(
                f"A model of the type {kind} cannot be used, and no code that comes with a model "
                f"is run. The types are: {', '.join(ENCODER_DECODERS + ENCODERS)}."
            )
        self.is_encoder_decoder = kind in ENCODER_DECODERS

    @classmethod
    def open(cls, name: str) -> Self:
        """Fetch all but the weights of a model on the hub or in a folder."""
        library = transformers()
        with opening(name), tempfile.TemporaryDirectory() as folder:
            config = library.PreTrainedConfig.get_config_dict(name)[0]
            if not config:
                raise FileNotFoundError("it has no config.json")
            if "format_version" in config:
                raise InputError(f"{name} is one of zhaiyao's own. Name it with --start-from.")
            cls(config, {})  # refuses an unknown type before more is fetched
            _own_tokenizer(name, config).save_pretrained(folder)
            files = {
                f.name: base64.b64encode(f.read_bytes()).decode() for f in Path(folder).iterdir()
            }
        return cls(config, files)

    def __deepcopy__(self, copied: object) -> Self:
        return self  # a copy of Marian's tokenizer would look for its files again

    def library_config(self, **changes: object) -> Any:
        return transformers().AutoConfig.for_model(**self.config | changes)

    @cached_property
    def tokenizer(self) -> Any:
        with _quiet(), tempfile.TemporaryDirectory() as folder:
            for name, encoded in self._files.items():
                data = base64.b64decode(encoded)
                if name in ("tokenizer_config.json", "special_tokens_map.json"):
                    data = json.dumps(_safe(json.loads(data))).encode()
                Path(folder, Path(name).name).write_bytes(data)
            return transformers().AutoTokenizer.from_pretrained(
                folder, config=self.library_config(), trust_remote_code=False
            )

    @cached_property
    def ids(self) -> dict[str, int]:
        """The ids of the tokens that stand for text, in order."""
        special, size = set(self.tokenizer.all_special_ids), self.config["vocab_size"]
        known = sorted(self.tokenizer.get_vocab().items(), key=lambda item: item[1])
        return {token: i for token, i in known if i not in special and i < size}

    @property
    def positions(self) -> int:
        """How many tokens it can read, less some room for its own marks and prefix."""
        return int(self.config.get("max_position_embeddings", 512)) - 8

    def to_json(self) -> dict[str, Any]:
        return {"kind": KIND, "config": self.config, "files": self._files}


def _own_tokenizer(name: str, config: dict[str, Any]) -> Any:
    """Where a model has no tokenizer that it can read, the library makes up an empty one."""
    library, kind = transformers(), config["model_type"]
    try:
        tokenizer = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        ordinary = len(tokenizer) - len(set(tokenizer.all_special_ids))
        if ordinary > 1 and 2 * len(tokenizer) > config.get("vocab_size", 0):
            return tokenizer
        reason = "its files are missing"
    except (TypeError, ValueError, AttributeError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
    if kind == "pegasus" and library.utils.has_file(name, "vocab.txt"):
        raise InputError(
            f"{name} has a tokenizer with code of its own, as Randeng-Pegasus does, and no code "
            "that comes with a model is run. Take a Chinese BART or T5."
        )
    raise InputError(
        f"{name} has no tokenizer that can be read ({reason}). Save the model's tokenizer beside "
        "its weights."
    )


def _safe(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if not _UNSAFE_KEY.fullmatch(key)}
