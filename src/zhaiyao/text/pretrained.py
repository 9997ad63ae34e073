"""A Hugging Face model's config and tokenizer, saved with our model. Its code is never run."""

import base64
import json
import re
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from zhaiyao.errors import InputError, MissingExtra, import_extra
from zhaiyao.text.units import UNSPACED

ENCODER_DECODERS = "t5", "mt5", "bart", "pegasus", "marian"
ENCODERS = "bert", "roberta", "xlm-roberta", "electra", "distilbert"
KIND = "pretrained"

# These keys could name code to fetch or files to read.
_UNSAFE_KEY = re.compile(r"_.*|auto_map|.*_implementation|.*_(file|files|spm|path)|vocab|merges")
_UNUSED = re.compile("pooler|embed_positions|final_logits_bias")  # or else fixed
_CHINESE = rf"(?:{UNSPACED.pattern}|[\u3000-\u303f\uff00-\uffef])"
_quiet = partial(warnings.catch_warnings, action="ignore")  # of packages that are not needed
_STRAY_SPACE = re.compile(rf"(?<={_CHINESE}) +| +(?={_CHINESE})")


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
        self.writes = kind in ENCODER_DECODERS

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
            tokenizer = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            tokenizer.save_pretrained(folder)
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


class OwnTokens:
    """An encoder-decoder's tokens, as it spells them."""

    kind = KIND

    def __init__(self, pretrained: Pretrained) -> None:
        self.pretrained = pretrained

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        tokenizer = self.pretrained.tokenizer
        return [tokenizer.tokenize(text, split_special_tokens=True) for text in texts]

    def join(self, tokens: Sequence[str]) -> str:
        return _STRAY_SPACE.sub(
            "", self.pretrained.tokenizer.convert_tokens_to_string(list(tokens))
        )

    def to_json(self) -> dict[str, Any]:
        return self.pretrained.to_json()


class Piece(str):
    """A slice of a text, and the id that a pretrained encoder reads it by."""

    id: int


class Slices:
    """A text cut where an encoder's tokenizer cuts it. Nothing is lost, so all can be copied.

    If `spaced`, a space goes before the text, as for `Subwords`.
    """

    kind = KIND

    def __init__(self, pretrained: Pretrained, spaced: bool) -> None:
        self.pretrained, self._spaced = pretrained, spaced

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return [self._pieces(" " * self._spaced + text) if text else [] for text in texts]

    def join(self, tokens: Sequence[str]) -> str:
        return "".join(tokens).removeprefix(" " * self._spaced)

    def to_json(self) -> dict[str, Any]:
        return self.pretrained.to_json() | {"spaced": self._spaced}

    def _pieces(self, text: str) -> list[Piece]:
        tokenizer = self.pretrained.tokenizer
        # bert-base-chinese knows no capitals, and yet does not lowercase.
        blind = "A" not in self.pretrained.ids and len(text.lower()) == len(text)
        found = tokenizer(
            text.lower() if blind else text,
            add_special_tokens=False,
            return_offsets_mapping=True,
            split_special_tokens=True,
        )
        pieces, start = [], 0
        for number, (_, end) in zip(found["input_ids"], found["offset_mapping"], strict=True):
            if text[start:end].strip():
                pieces.append(_piece(text[start:end], number))
                start = end
        return pieces + [_piece(text[start:], tokenizer.unk_token_id)] * (start < len(text))


def tokenizer_of(pretrained: Pretrained, spaced: bool) -> OwnTokens | Slices:
    return OwnTokens(pretrained) if pretrained.writes else Slices(pretrained, spaced)


@lru_cache(2**16)
def _piece(text: str, number: int) -> Piece:
    piece = Piece(text)
    piece.id = number
    return piece


def _safe(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if not _UNSAFE_KEY.fullmatch(key)}
