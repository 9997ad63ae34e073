"""The replies that have been paid for, kept in the private cache of `data/cache.py`."""

import hashlib
import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from zhaiyao.data.cache import cache_folder, cached, is_enabled
from zhaiyao.inference.llm.client import Reply
from zhaiyao.io.atomic import explain_write_errors


class Answer(NamedTuple):
    """A row's reply, and whether the model had room for only a part of the row."""

    reply: Reply
    source_is_cut: bool = False


def digest(*values: object) -> str:
    return hashlib.blake2b(json.dumps(values).encode(), digest_size=16).hexdigest()


class Answers:
    """One model's answers, in a file each, named by a hash of the request.

    Attributes:
        folder: where they are, or None if the cache is turned off.
    """

    def __init__(self, url: str, model: str) -> None:
        self.folder: Path | None = None
        if is_enabled():
            key = digest(url, model)  # not `derive_key`: answers outlast a release
            cached("answers", key, lambda store: None)
            self.folder = cache_folder() / f"answers-{key}"

    def get(self, key: str) -> Answer | None:
        if self.folder:
            with suppress(OSError, ValueError, TypeError):  # none, or one that a kill cut short
                reply, source_is_cut = json.loads((self.folder / key).read_bytes())
                return Answer(Reply(*reply), source_is_cut)
        return None

    def put(self, key: str, answer: Answer) -> None:
        if self.folder:
            with explain_write_errors(self.folder):
                self.folder.mkdir(0o700, exist_ok=True)  # in case the cache was cleared meanwhile
                with open(self.folder / key, "w", opener=partial(os.open, mode=0o600)) as file:
                    json.dump(answer, file)
