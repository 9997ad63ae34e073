"""Encoding detection, and a file's text, which can be read by line and any number of times."""

import codecs
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, filterfalse, islice

import chardet

from zhaiyao.errors import InputError, log
from zhaiyao.i18n import _, advice, join_sentences
from zhaiyao.io.files import MAX_IN_MEMORY, InputFile
from zhaiyao.io.streams import Stream
from zhaiyao.limits import MAX_LINE, check_shape
from zhaiyao.progress import Item
from zhaiyao.text.garbling import is_garbled
from zhaiyao.text.lines import lines_of

_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be gb18030 big5 cp1252".split()
# Japanese, Korean, Russian and Thai, which cannot be told from Chinese in fewer non-ASCII bytes.
_RARE_ENCODINGS, _MIN_BYTES_FOR_RARE = "cp932 cp949 cp1251 cp874".split(), 50
_WORD = re.compile(rb"[0-9@-\xff]+")  # covers every byte of these encodings' multibyte characters
_SAMPLE_CHUNKS, _SAMPLE_WORDS, _CONTEXT_WORDS = 2, 20_000, 20
_ASCII = bytes(range(128))
_MAX_GARBLED = 0.1  # as a share of the lines that are not ASCII
_EURO_HANDLER = "zhaiyao.euro"
_START_CHARACTERS = 500_000


class TextFile:
    """A file decoded as text. Without an `encoding`, one is detected, and logged unless it is UTF.

    `has_flag` says whether --encoding applies to this file, so that messages may suggest it.
    """

    def __init__(self, file: InputFile, encoding: str | None, has_flag: bool = True) -> None:
        self._file, self.name = file, file.name
        self._has_flag = has_flag
        sampled: list[bytes] = []  # the first chunk, and the next one that is not ASCII
        line_feeds = carriage_returns = size = 0
        for chunk in file.chunks():
            line_feeds += chunk.count(b"\n")
            carriage_returns += chunk.count(b"\r")
            size += len(chunk)
            if not sampled or (len(sampled) < _SAMPLE_CHUNKS and not chunk.isascii()):
                sampled.append(chunk)
        self._line_ends, self._is_small = max(line_feeds, carriage_returns), size <= MAX_IN_MEMORY
        check_shape(self.name, self._line_ends, 1)

        sample = b"".join(sampled)
        self._encoding = encoding or _detect_encoding(sample)
        if not encoding and not self._encoding.lower().startswith("utf") and not sample.isascii():
            self._check_legible(sample.decode(self._encoding, "ignore"))
            note = _("Reading {name} as {encoding}.", name=self.name, encoding=self._encoding)
            if has_flag:
                remedy = advice(
                    _("If that is wrong, use --encoding."),
                    on_page=_("If that is wrong, choose the encoding."),
                )
            else:
                remedy = _("If that is wrong, save it as UTF-8.")
            log.info(join_sentences(note, remedy))

    @cached_property
    def start(self) -> str:
        """The start of the text, which is enough to detect the format."""
        return "".join(islice(self.blocks(), 2))[:_START_CHARACTERS]

    def read_all(self) -> str:
        return "".join(self._decode([self._file.read_all()])).removeprefix("\ufeff")

    def rows(self, generate: Callable[[], Iterator[Item]]) -> Collection[Item]:
        """Return the items from `generate`: a list, or for a large file a stream.

        A stream's length is an estimate: the number of lines.
        """
        return list(generate()) if self._is_small else Stream(generate, self._line_ends)

    def lines(self) -> Iterator[str]:
        """Yield each line, without its line ending."""
        return chain.from_iterable(map(lines_of, self.blocks()))

    def blocks(self) -> Iterator[str]:
        """Yield the text in blocks of whole lines, with their line endings."""
        rest = ""
        for i, piece in enumerate(self._decode(self._file.chunks())):
            text = rest + piece if i else piece.removeprefix("\ufeff")
            end = 1 + max(text.rfind("\n"), text.rfind("\r", 0, -1))  # LF may yet follow a CR
            if len(rest := text[end:]) > MAX_LINE:
                raise InputError(
                    _(
                        "{name} has a line of more than {limit:,} characters, which is the limit. "
                        "Put each row on its own line.",
                        name=self.name,
                        limit=MAX_LINE,
                    )
                )
            if end:
                yield text[:end]
        if rest:
            yield rest

    def _check_legible(self, sample: str) -> None:
        lines = [line for line in lines_of(sample) if not line.isascii()][:1000]
        if sum(map(is_garbled, lines)) > _MAX_GARBLED * len(lines):
            raise self._encoding_error(
                _(
                    "{name} is garbled when it is read as {encoding}, its likeliest encoding. It "
                    "may mix encodings.",
                    name=self.name,
                    encoding=self._encoding,
                )
            )

    def _encoding_error(self, cause: str) -> InputError:
        remedy = _("Save it as UTF-8.")
        if self._has_flag:
            remedy = advice(
                _("Save it as UTF-8, or name its encoding with --encoding."),
                on_page=_("Save it as UTF-8, or choose its encoding."),
            )
        return InputError(join_sentences(cause, remedy))

    def _decode(self, chunks: Iterable[bytes]) -> Iterator[str]:
        name, encoding, line = self.name, self._encoding, 1
        try:
            "".encode(encoding)  # rejects codecs that are not text encodings
            decoder = codecs.getincrementaldecoder(encoding)(_EURO_HANDLER)
            for chunk in chain(chunks, [b""]):
                piece = decoder.decode(chunk, final=not chunk)
                yield piece
                line += piece.count("\n")
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise self._encoding_error(
                _(
                    "{name}, line {line}: this is not {encoding}. The file may be truncated, or "
                    "mix encodings.",
                    name=name,
                    line=line,
                    encoding=encoding,
                )
            ) from None
        except (UnicodeError, LookupError) as error:
            reason = (
                _("there is no such text encoding") if isinstance(error, LookupError) else error
            )
            raise self._encoding_error(
                _(
                    "Cannot read {name} as {encoding} ({reason}).",
                    name=name,
                    encoding=encoding,
                    reason=reason,
                )
            ) from None


def count_aligned(texts: Sequence[TextFile]) -> int:
    """Return the number of lines in each file. Raise InputError unless they all have the same."""
    counts = [sum(1 for _line in text.lines()) for text in texts]
    for text, count in zip(texts, counts, strict=True):
        if count != counts[0]:
            raise InputError(
                _(
                    "The files are not line-aligned: {first} has {first_count:,} lines and {name} "
                    "has {count:,}.",
                    first=texts[0].name,
                    first_count=counts[0],
                    name=text.name,
                    count=count,
                )
            )
    return counts[0]


def _detect_encoding(sample: bytes) -> str:
    """Return the likeliest encoding, or else UTF-8, whose failure will show the offending line.

    chardet sees mainly the non-ASCII words, which long ASCII text around them would outweigh.
    """
    if b"\0" not in sample and not sample.startswith((codecs.BOM_LE, codecs.BOM_BE)):  # not UTF-16
        words = _WORD.findall(sample)
        non_ascii = list(islice(filterfalse(bytes.isascii, words), _SAMPLE_WORDS))
        # See `_decode_euro`.
        non_ascii = [word for word in non_ascii if b"\x80" not in word] or non_ascii
        sample = b" ".join([*filter(bytes.isascii, words[:_CONTEXT_WORDS]), *non_ascii])
    rare = _RARE_ENCODINGS if len(sample.translate(None, _ASCII)) >= _MIN_BYTES_FOR_RARE else []
    result = chardet.detect(sample, include_encodings=_ENCODINGS + rare, no_match_encoding=None)
    return result["encoding"] if result["encoding"] and result["encoding"] != "ascii" else "utf-8"


def _decode_euro(error: UnicodeError) -> tuple[str, int]:
    """A codec error handler: Windows writes € in GBK as the byte 0x80, which Python rejects."""
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding.startswith("gb") and error.object[error.start] == 0x80:
        return "€", error.start + 1
    raise error


codecs.register_error(_EURO_HANDLER, _decode_euro)
