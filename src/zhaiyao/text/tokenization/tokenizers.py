"""Characters and subwords, and the choice among all tokenizers. A token is a slice of the text.

They know no ids. A token that training never saw is still a token, and a model can copy it.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, Protocol, Self

import tokenizers

from zhaiyao.config.settings import Settings
from zhaiyao.config.tasks import Task
from zhaiyao.text.tokenization.pretrained import Pretrained
from zhaiyao.text.tokenization.pretrained_tokens import OwnTokens, tokenizer_of
from zhaiyao.text.tokenization.segmenters import Jieba, Pkuseg
from zhaiyao.text.tokenization.words import Segmented, Spaces, Words, already_split
from zhaiyao.text.units import UNSPACED, choose_unit


class Tokenizer(Protocol):
    """`join(split([text])[0]) == text`, except where a tokenizer respaces or normalises."""

    kind: str

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        """Return the tokens of each text."""

    def join(self, tokens: Sequence[str]) -> str:
        """Return the text of some tokens."""

    def to_json(self) -> dict[str, Any]:
        """Return all that `load_tokenizer` needs."""


class Characters:
    """One token per character, whitespace included."""

    kind = "characters"

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return list(texts)

    def join(self, tokens: Sequence[str]) -> str:
        return "".join(tokens)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind}


class Subwords:
    """Byte-pair encoding over characters (Sennrich et al. 2016).

    A token carries the space before it. One is put before the text too, so that a word is the same
    token at the start of a summary as in the middle of its source.
    """

    kind = "subwords"

    _PIECE = r" ?[\p{L}\p{M}\p{N}]+| ?\S|\s"
    _UNKNOWN = "[unknown]"  # mixes letters and punctuation, so no piece can equal it
    _ENDLESS = re.compile(r"\b\w{500,}")  # learning takes time in the square of a word's length
    _MOST_TEXTS = 40_000
    _CHUNK = 2000

    def __init__(self, bpe: tokenizers.Tokenizer) -> None:
        self._bpe = bpe

    @classmethod
    def learn(cls, texts: Sequence[str], size: int) -> Self:
        """Learn up to `size` subwords from an even sample of the texts, and Chinese characters."""
        bpe = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token=cls._UNKNOWN))
        bpe.pre_tokenizer = tokenizers.pre_tokenizers.Split(
            tokenizers.Regex(cls._PIECE), "isolated"
        )
        sample = texts[:: len(texts) // cls._MOST_TEXTS + 1]
        size += len(UNSPACED.findall("".join(set().union(*sample))))
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=size, min_frequency=2, special_tokens=[cls._UNKNOWN], show_progress=False
        )
        bpe.train_from_iterator((f" {cls._ENDLESS.sub(' ', t)}" for t in sample), trainer)
        return cls(bpe)

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        # No token spans a space, so each distinct word is encoded once.
        words = list({word for text in texts for word in text.split(" ")})
        known: dict[str, list[str]] = {}
        for start in range(0, len(words), self._CHUNK):
            chunk = [f" {word}" for word in words[start : start + self._CHUNK]]
            for spaced, encoding in zip(chunk, self._bpe.encode_batch(chunk), strict=True):
                known[spaced[1:]] = [spaced[begin:end] for begin, end in encoding.offsets]
        return [[token for word in text.split(" ") for token in known[word]] for text in texts]

    def join(self, tokens: Sequence[str]) -> str:
        return "".join(tokens).removeprefix(" ")

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "bpe": json.loads(self._bpe.to_str())}


def learn_tokenizer(
    sources: Sequence[str],
    targets: Sequence[str],
    settings: Settings,
    dictionary: Sequence[str] = (),
) -> Tokenizer:
    """Return the tokenizer that the settings name, or the one that suits the texts."""
    text = settings.text
    if settings.model.pretrained:
        spaced = choose_unit([*sources, *targets]) == "word"
        return tokenizer_of(Pretrained.open(settings.model.pretrained), spaced)
    kind = _suited(sources, targets, settings.task) if text.tokens == "auto" else text.tokens
    if kind == Subwords.kind:
        return Subwords.learn([*sources, *targets], text.subwords)
    if kind == Pkuseg.kind:
        return Segmented(Pkuseg.open(text.pkuseg_model, dictionary))
    return load_tokenizer({"kind": kind, "dictionary": dictionary})


def load_tokenizer(saved: dict[str, Any]) -> Tokenizer:
    """Rebuild a tokenizer from its `to_json`."""
    match saved["kind"]:
        case Characters.kind:
            return Characters()
        case Spaces.kind:
            return Spaces()
        case Words.kind:
            return Words(Segmented(Jieba(saved["dictionary"])))
        case Jieba.kind:
            return Segmented(Jieba(saved["dictionary"]))
        case OwnTokens.kind:
            return tokenizer_of(
                Pretrained(saved["config"], saved["files"]), bool(saved.get("spaced"))
            )
        case Pkuseg.kind:
            return Segmented(Pkuseg(saved["dictionary"], saved["files"], saved["words"]))
    return Subwords(tokenizers.Tokenizer.from_str(json.dumps(saved["bpe"])))


def _suited(sources: Sequence[str], targets: Sequence[str], task: Task) -> str:
    if not task.is_seq2seq and already_split(sources):
        return Spaces.kind
    # Subwords serve a pair of languages of which only one is Chinese.
    sides = [sources, targets] if task.is_cross_lingual else [[*sources, *targets]]
    return Characters.kind if all(choose_unit(side) == "char" for side in sides) else Subwords.kind
