"""Word tokenizers. Chinese is segmented by jieba or pkuseg, which is saved with the model."""

import base64
import re
import tempfile
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

from zhaiyao.errors import InputError, import_extra
from zhaiyao.i18n import _, join_list
from zhaiyao.text.tokenization.base import Tokenizer
from zhaiyao.text.units import LETTER, UNSPACED

_PKUSEG_FILES = "features.msgpack", "weights.npz"

# A number keeps its separators, and a word its apostrophes and hyphens.
_WORD = re.compile(rf"\d+(?:[.,:]\d+)+|{LETTER}+(?:['’-]{LETTER}+)*|\.{{2,}}|\S")

_BOUNDARY = "\ud800"  # marks a token's end. It is a lone surrogate, which no text that is read has
_WITHIN_WORD = re.compile(rf"{_BOUNDARY}(?<={LETTER}{_BOUNDARY})(?={LETTER})")
_BETWEEN_WORDS = re.compile(
    rf"{_BOUNDARY} {_BOUNDARY}(?<={LETTER}{_BOUNDARY} {_BOUNDARY})(?={LETTER})"
)


class Segmenter(Tokenizer):
    """Lossless Chinese word segmentation.

    Latin letters and digits that touch are one token. So wherever two such tokens meet there was a
    space, which is dropped, and which `join` puts back. Any other whitespace is a token.
    """

    @abstractmethod
    def cut(self, text: str) -> list[str]:
        """Return the library's segments, which concatenate to the text."""

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return list(map(self._tokenize, texts))

    def join(self, tokens: Sequence[str]) -> str:
        return _WITHIN_WORD.sub(" ", _BOUNDARY.join(tokens)).replace(_BOUNDARY, "")

    def _tokenize(self, text: str) -> list[str]:
        marked = _WITHIN_WORD.sub("", _BOUNDARY.join(self.cut(text)))
        return _BETWEEN_WORDS.sub(_BOUNDARY, marked).split(_BOUNDARY) if marked else []


class Jieba(Segmenter):
    """jieba, with the user's `dictionary` of words added to its own."""

    kind = "jieba"

    def __init__(self, dictionary: Sequence[str]) -> None:
        self._dictionary = list(dictionary)

    def cut(self, text: str) -> list[str]:
        return cast(list[str], self._jieba.cut(text))

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "dictionary": self._dictionary}

    @cached_property
    def _jieba(self) -> Any:
        import rjieba  # loads its dictionary, which takes a while

        jieba = rjieba.Jieba()
        for word in self._dictionary:
            jieba.add_word(word, None, None)
        return jieba


class Words(Jieba):
    """Words and punctuation marks, joined by spaces. A text with Chinese in it goes to jieba."""

    kind = "words"

    def join(self, tokens: Sequence[str]) -> str:
        spaced = " ".join(tokens)
        return super().join(tokens) if UNSPACED.search(spaced) else spaced

    def _tokenize(self, text: str) -> list[str]:
        return super()._tokenize(text) if UNSPACED.search(text) else split_words(text)


class Pkuseg(Segmenter):
    """pkuseg, from the user's `dictionary`, a model's `files` in base64, and its own `words`."""

    kind = "pkuseg"

    def __init__(self, dictionary: Sequence[str], files: dict[str, str], words: list[str]) -> None:
        self._saved = {"dictionary": list(dictionary), "files": files, "words": words}
        library = import_extra("spacy_pkuseg", "pkuseg")
        with tempfile.TemporaryDirectory() as folder:
            for name in _PKUSEG_FILES:
                Path(folder, name).write_bytes(base64.b64decode(files[name]))
            self._pkuseg = library.pkuseg(folder, list(dictionary))
        self._pkuseg.postprocesser.other_words = set(words)

    @classmethod
    def open(cls, model: str, dictionary: Sequence[str]) -> Self:
        """Load a model from a folder, or have pkuseg download one of its own by name."""
        library = import_extra("spacy_pkuseg", "pkuseg")
        names = library.config.available_models
        # pkuseg would unpickle a folder that lacks these files.
        if model not in names and not all(Path(model, name).is_file() for name in _PKUSEG_FILES):
            raise InputError(
                _(
                    "pkuseg_model cannot be {model}. Name a folder that contains {one} and "
                    "{other}, or one of: {names}.",
                    model=model,
                    one=_PKUSEG_FILES[0],
                    other=_PKUSEG_FILES[1],
                    names=join_list(names),
                )
            )
        try:
            loaded = library.pkuseg(model)
        except (OSError, ValueError, LookupError, RuntimeError) as error:
            remedy = (
                _download_advice(library.config, model) if model in names else _("Copy it again.")
            )
            raise InputError(
                _(
                    "Cannot get pkuseg's model {model} ({error}). {remedy} Or --set tokens=jieba, "
                    "which needs no model.",
                    model=model,
                    error=error,
                    remedy=remedy,
                )
            ) from None
        with tempfile.TemporaryDirectory() as folder:
            loaded.feature_extractor.save(folder)
            loaded.model.save(folder)
            files = {
                name: base64.b64encode(Path(folder, name).read_bytes()).decode()
                for name in _PKUSEG_FILES
            }
        return cls(dictionary, files, sorted(loaded.postprocesser.other_words))

    def cut(self, text: str) -> list[str]:
        parts = filter(None, re.split(r"(\s)", text))  # pkuseg drops whitespace
        return [word for part in parts for word in self._pkuseg.cut(part) or [part]]

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **self._saved}


def split_words(text: str) -> list[str]:
    """Return the words of a spaced script, with each punctuation mark split off."""
    return _WORD.findall(text)


def _download_advice(config: Any, model: str) -> str:
    """Say how to install a model by hand. pkuseg does not unpack a zip file that it finds there."""
    home = Path(config.pkuseg_home)
    return _(
        "Download {url} on any computer, put it in {home}, and unpack it into {folder}.",
        url=config.model_urls[model],
        home=home,
        folder=home / model,
    )
