"""A file's text, to be read a line at a time, and any number of times."""

import codecs
import logging
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, filterfalse, islice

import chardet

from zhaiyao.errors import InputError
from zhaiyao.io.files import SMALL, Content
from zhaiyao.io.streams import Stream
from zhaiyao.limits import MAX_LINE, check_shape
from zhaiyao.progress import Item
from zhaiyao.text.garbling import is_garbled
from zhaiyao.text.lines import lines_of

log = logging.getLogger(__name__)

_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be gb18030 big5 cp1252".split()
# Japanese, Korean, Russian and Thai, which a few bytes do not tell from Chinese.
_RARER, _ENOUGH_BYTES = "cp932 cp949 cp1251 cp874".split(), 50
_WORD = re.compile(rb"[0-9@-\xff]+")  # no byte of a character in these encodings lies outside it
_SAMPLE, _SAMPLE_WORDS, _CONTEXT_WORDS = 2, 20_000, 20  # chunks, and words of them
_ASCII = bytes(range(128))
_MOST_GARBLED = 0.1  # of the lines that are not ASCII
_EURO = "zhaiyao.euro"
_START = 500_000  # characters


class Text:
    """Says which encoding was found, unless it is UTF-8. `has_flag`: --encoding applies to it."""

    def __init__(self, content: Content, encoding: str | None, has_flag: bool = True) -> None:
        self.content, self.name = content, content.name
        self._remedy = f"Save it as UTF-8{', or name its encoding with --encoding' * has_flag}."
        telling, feeds, returns, size = list[bytes](), 0, 0, 0
        for chunk in content.chunks():
            feeds, returns = feeds + chunk.count(b"\n"), returns + chunk.count(b"\r")
            size += len(chunk)
            if len(telling) < _SAMPLE and not (size > len(chunk) and chunk.isascii()):
                telling.append(chunk)
        self._line_ends, self._small = max(feeds, returns), size <= SMALL
        check_shape(self.name, self._line_ends, 1)

        sample = b"".join(telling)
        self._encoding = found = encoding or _encoding_of(sample)
        if not encoding and not found.lower().startswith("utf") and not sample.isascii():
            self._check_legible(sample.decode(found, "ignore"))
            advice = "use --encoding" if has_flag else "save it as UTF-8"
            log.info("Reading %s as %s. If that is wrong, %s.", self.name, found, advice)

    @cached_property
    def start(self) -> str:
        """Enough of it to tell its layout."""
        return "".join(islice(self.blocks(), 2))[:_START]

    def whole(self) -> str:
        return "".join(self._decoded([self.content.whole()])).removeprefix("\ufeff")

    def rows(self, make: Callable[[], Iterator[Item]]) -> Collection[Item]:
        """Return what is made of its lines: a list, or a stream whose size is an estimate."""
        return list(make()) if self._small else Stream(make, self._line_ends)

    def has(self, part: str) -> bool:
        return any(part in block for block in self.blocks())

    def lines(self) -> Iterator[str]:
        """Yield each line, without its end."""
        return chain.from_iterable(map(lines_of, self.blocks()))

    def blocks(self) -> Iterator[str]:
        """Yield runs of whole lines."""
        rest = ""
        for i, piece in enumerate(self._decoded(self.content.chunks())):
            text = rest + piece if i else piece.removeprefix("\ufeff")
            end = 1 + max(text.rfind("\n"), text.rfind("\r", 0, -1))  # LF may yet follow a CR
            if len(rest := text[end:]) > MAX_LINE:
                raise InputError(
                    f"{self.name} has a line of more than {MAX_LINE:,} characters, which is the "
                    "limit. Give each row a line of its own."
                )
            if end:
                yield text[:end]
        if rest:
            yield rest

    def _check_legible(self, sample: str) -> None:
        lines = [line for line in lines_of(sample) if not line.isascii()][:1000]
        if sum(map(is_garbled, lines)) > _MOST_GARBLED * len(lines):
            raise InputError(
                f"{self.name} is garbled when it is read as {self._encoding}, its likeliest "
                f"encoding. It may mix encodings. {self._remedy}"
            )

    def _decoded(self, chunks: Iterable[bytes]) -> Iterator[str]:
        name, encoding, line = self.name, self._encoding, 1
        try:
            "".encode(encoding)  # refuses a codec that is not for text
            decoder = codecs.getincrementaldecoder(encoding)(_EURO)
            for chunk in chain(chunks, [b""]):
                yield (piece := decoder.decode(chunk, final=not chunk))
                line += piece.count("\n")
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{name}, line {line}: this is not {encoding}. The file may be cut short, or mix "
                f"encodings. {self._remedy}"
            ) from None
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"Cannot read {name} as {encoding} ({error}). {self._remedy}"
            ) from None


def count_aligned(texts: Sequence[Text]) -> int:
    """Return how many lines some files have, after checking that they are equally many."""
    counts = [sum(1 for _ in text.lines()) for text in texts]
    for text, count in zip(texts, counts, strict=True):
        if count != counts[0]:
            raise InputError(
                f"The files are not line-aligned: {texts[0].name} has {counts[0]:,} lines and "
                f"{text.name} has {count:,}."
            )
    return counts[0]


def _encoding_of(sample: bytes) -> str:
    """Judge by the words that are not ASCII, which a long ASCII text around them would outweigh."""
    if b"\0" not in sample and not sample.startswith((codecs.BOM_LE, codecs.BOM_BE)):  # UTF-16
        words = _WORD.findall(sample)
        telling = list(islice(filterfalse(bytes.isascii, words), _SAMPLE_WORDS))
        telling = [word for word in telling if b"\x80" not in word] or telling  # see `_euro`
        sample = b" ".join([*filter(bytes.isascii, words[:_CONTEXT_WORDS]), *telling])
    known = _ENCODINGS + _RARER * (len(sample.translate(None, _ASCII)) >= _ENOUGH_BYTES)
    found = chardet.detect(sample, include_encodings=known, no_match_encoding=None)["encoding"]
    return found if found and found != "ascii" else "utf-8"  # which may fail, and so tell where


def _euro(error: UnicodeError) -> tuple[str, int]:
    """Windows writes € in GBK as the byte 80, which Python's codecs do not know."""
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding.startswith("gb") and error.object[error.start] == 0x80:
        return "€", error.start + 1
    raise error


codecs.register_error(_EURO, _euro)
