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

from zhaiyao.errors import InputError, import_extra
from zhaiyao.i18n import _, join_list

ENCODER_DECODERS = "t5", "mt5", "bart", "pegasus", "marian"
ENCODERS = "bert", "roberta", "xlm-roberta", "electra", "distilbert"
KIND = "pretrained"
DECODER_PROMPT = "decoder_prompt_ids"

# These keys could name code to fetch or files to read.
_UNSAFE_KEY = re.compile(r"_.*|auto_map|.*_implementation|.*_(file|files|spm|path)|vocab|merges")
# Weights that may be missing from a checkpoint, because they are unused or constant.
_OPTIONAL_WEIGHT = re.compile("pooler|embed_positions|final_logits_bias")
# transformers warns about missing packages that are not needed here.
_ignore_warnings = partial(warnings.catch_warnings, action="ignore")


def transformers() -> ModuleType:
    """Import transformers, with its progress bars and warnings turned off."""
    library = import_extra("transformers", "pretrained")
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    return library


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Turn any failure to download or read the model `name` into an `InputError`."""
    try:
        with _ignore_warnings():
            yield
    except InputError:
        raise
    except Exception as error:  # the library raises many kinds
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            _(
                "Cannot open the pretrained model {name} ({reason}). Give its name on the Hugging "
                "Face hub, or a folder that contains it. If the hub cannot be reached, set "
                "HF_ENDPOINT to a mirror.",
                name=name,
                reason=reason,
            )
        ) from None


def fetch_model(kind: str, name: str, **options: object) -> Any:
    """Load a model with the transformers Auto class named `kind`, such as "AutoModel".

    Missing weights are an error: transformers would initialise them at random.
    """
    with _loading(name):
        model, info = getattr(transformers(), kind).from_pretrained(
            name, trust_remote_code=False, output_loading_info=True, **options
        )
        missing = [key for key in info["missing_keys"] if not _OPTIONAL_WEIGHT.search(key)]
        if missing:
            raise ValueError(_("its weights lack {name}", name=min(missing)))
    return model


class Pretrained:
    """A Hugging Face model without its weights: its config, and its tokenizer's files in base64."""

    def __init__(self, config: dict[str, Any], files: dict[str, str]) -> None:
        self.config, self._files = _without_unsafe_keys(config), files
        kind = config.get("model_type")
        if kind not in ENCODER_DECODERS + ENCODERS:
            raise InputError(
                _(
                    "A model of the type {kind} cannot be used, and no code that comes with a "
                    "model is run. The types are: {names}.",
                    kind=kind,
                    names=join_list(ENCODER_DECODERS + ENCODERS),
                )
            )
        self.is_encoder_decoder = kind in ENCODER_DECODERS

    @classmethod
    def open(cls, name: str) -> Self:
        """Load the config and the tokenizer of a model on the hub or in a folder."""
        library = transformers()
        with _loading(name), tempfile.TemporaryDirectory() as folder:
            config = library.PreTrainedConfig.get_config_dict(name)[0]
            if not config:
                raise FileNotFoundError(_("it has no config.json"))
            if "format_version" in config:
                raise InputError(
                    _(
                        "{name} is one of zhaiyao's own models. Name it with --start-from.",
                        name=name,
                    )
                )
            cls(config, {})  # refuses an unknown type before more is fetched
            _load_tokenizer(name, config).save_pretrained(folder)
            files = {
                f.name: base64.b64encode(f.read_bytes()).decode() for f in Path(folder).iterdir()
            }
        return cls(config, files)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # a copy of Marian's tokenizer would look for its files again

    def library_config(self, **changes: object) -> Any:
        """Return the config as a transformers object, with some of its values changed."""
        return transformers().AutoConfig.for_model(**self.config | changes)

    @cached_property
    def tokenizer(self) -> Any:
        """The transformers tokenizer, rebuilt from the saved files."""
        with _ignore_warnings(), tempfile.TemporaryDirectory() as folder:
            for name, encoded in self._files.items():
                data = base64.b64decode(encoded)
                if name in ("tokenizer_config.json", "special_tokens_map.json"):
                    data = json.dumps(_without_unsafe_keys(json.loads(data))).encode()
                Path(folder, Path(name).name).write_bytes(data)
            return transformers().AutoTokenizer.from_pretrained(
                folder, config=self.library_config(), trust_remote_code=False
            )

    @cached_property
    def ids(self) -> dict[str, int]:
        """The id of each token that is not a special token, in the order of the ids."""
        special, size = set(self.tokenizer.all_special_ids), self.config["vocab_size"]
        known = sorted(self.tokenizer.get_vocab().items(), key=lambda item: item[1])
        return {token: i for token, i in known if i not in special and i < size}

    @property
    def max_positions(self) -> int:
        """The longest input in tokens, with some room left for special tokens and a task prefix."""
        return int(self.config.get("max_position_embeddings", 512)) - 8

    def to_json(self) -> dict[str, Any]:
        return {"kind": KIND, "config": self.config, "files": self._files}


def _load_tokenizer(name: str, config: dict[str, Any]) -> Any:
    """Load the tokenizer, but not the empty one that transformers makes up if a model has none."""
    library, kind = transformers(), config["model_type"]
    try:
        tokenizer = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        ordinary = len(tokenizer) - len(set(tokenizer.all_special_ids))
        if ordinary > 1 and 2 * len(tokenizer) > config.get("vocab_size", 0):
            return tokenizer
        reason = _("its files are missing")
    except (TypeError, ValueError, AttributeError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
    if kind == "pegasus" and library.utils.has_file(name, "vocab.txt"):
        raise InputError(
            _(
                "{name} has a tokenizer with code of its own, as Randeng-Pegasus does, and no "
                "code that comes with a model is run. Use a Chinese BART or T5.",
                name=name,
            )
        )
    raise InputError(
        _(
            "{name} has no tokenizer that can be read ({reason}). Save the model's tokenizer "
            "beside its weights.",
            name=name,
            reason=reason,
        )
    )


def _without_unsafe_keys(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if not _UNSAFE_KEY.fullmatch(key)}
