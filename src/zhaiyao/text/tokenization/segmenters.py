"""The Chinese word segmenters, jieba and pkuseg, each saved whole with the model."""

import base64
import re
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from zhaiyao.errors import InputError, import_extra

_PKUSEG_FILES = "features.msgpack", "weights.npz"


class Jieba:
    """jieba's own dictionary, and the user's words."""

    kind = "jieba"

    def __init__(self, dictionary: Sequence[str]) -> None:
        self._dictionary = list(dictionary)

    def cut(self, text: str) -> list[str]:
        words: list[str] = self._jieba.cut(text)
        return words

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "dictionary": self._dictionary}

    @cached_property
    def _jieba(self) -> Any:
        import rjieba  # loads its dictionary, which takes a while

        jieba = rjieba.Jieba()
        for word in self._dictionary:
            jieba.add_word(word, None, None)
        return jieba


class Pkuseg:
    """A pkuseg model's files in base 64, the words that come with it, and the user's words."""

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
        """Take a model from a folder, or have pkuseg fetch one of its own by name."""
        library = import_extra("spacy_pkuseg", "pkuseg")
        names = library.config.available_models
        # pkuseg would unpickle a folder that lacks these files.
        if model not in names and not all(Path(model, name).is_file() for name in _PKUSEG_FILES):
            raise InputError(
                f"pkuseg_model cannot be {model}. Name a folder that holds "
                f"{' and '.join(_PKUSEG_FILES)}, or one of: {', '.join(names)}."
            )
        try:
            loaded = library.pkuseg(model)
        except (OSError, ValueError, LookupError, RuntimeError) as error:
            remedy = _download_advice(library.config, model) if model in names else "Copy it again."
            raise InputError(
                f"Cannot get pkuseg's model {model} ({error}). {remedy} Or --set tokens=jieba, "
                "which needs no model."
            ) from None
        with tempfile.TemporaryDirectory() as folder:
            loaded.feature_extractor.save(folder)
            loaded.model.save(folder)
            files = {name: Path(folder, name).read_bytes() for name in _PKUSEG_FILES}
        encoded = {name: base64.b64encode(data).decode() for name, data in files.items()}
        return cls(dictionary, encoded, sorted(loaded.postprocesser.other_words))

    def cut(self, text: str) -> list[str]:
        parts = filter(None, re.split(r"(\s)", text))  # pkuseg drops whitespace
        return [word for part in parts for word in self._pkuseg.cut(part) or [part]]

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **self._saved}


def _download_advice(config: Any, model: str) -> str:
    """pkuseg takes a model as downloaded if its zip file is there, and then unpacks nothing."""
    home = Path(config.pkuseg_home)
    return (
        f"Download {config.model_urls[model]} on any computer, put it in {home}, and unpack it "
        f"into {home / model}."
    )
