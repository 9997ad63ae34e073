"""The character, whitespace and BPE tokenizers, and creating or loading any tokenizer."""

import json
import re
from collections.abc import Sequence
from typing import Any, Self

import tokenizers

from zhaiyao.config.settings import Settings
from zhaiyao.config.tasks import Task
from zhaiyao.text.tokenization.base import Tokenizer
from zhaiyao.text.tokenization.pretrained import Pretrained
from zhaiyao.text.tokenization.pretrained_tokens import HFSeq2SeqTokenizer, tokenizer_for
from zhaiyao.text.tokenization.segmenters import Jieba, Pkuseg, Words
from zhaiyao.text.units import UNSPACED, choose_unit

_ATTACHED_PUNCTUATION = re.compile(r"\w(?:[,;:!?](?: |$)|\.$)|[^\W\d][，。；：！？]")


class Characters(Tokenizer):
    """One token per character, whitespace included."""

    kind = "characters"

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return list(texts)


class Spaces(Tokenizer):
    """Splits at whitespace, for text that is already tokenized."""

    kind = "spaces"

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return [text.split() for text in texts]

    def join(self, tokens: Sequence[str]) -> str:
        return " ".join(tokens)


class Subwords(Tokenizer):
    """Byte-pair encoding (BPE) over characters (Sennrich et al. 2016).

    A token carries the space before it. One is put before the text too, so that a word is the same
    token at the start of a summary as in the middle of its source.
    """

    kind = "subwords"

    _PRE_TOKEN = r" ?[\p{L}\p{M}\p{N}]+| ?\S|\s"
    _UNKNOWN = "[unknown]"  # mixes letters and punctuation, so no token can equal it
    _LONG_WORD = re.compile(r"\b\w{500,}")  # training time is quadratic in a word's length
    _MAX_TEXTS = 40_000
    _CHUNK_SIZE = 2000

    def __init__(self, bpe: tokenizers.Tokenizer) -> None:
        self._bpe = bpe

    @classmethod
    def learn(cls, texts: Sequence[str], size: int) -> Self:
        """Train on an even sample of the texts. Chinese characters do not count toward `size`."""
        bpe = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token=cls._UNKNOWN))
        bpe.pre_tokenizer = tokenizers.pre_tokenizers.Split(
            tokenizers.Regex(cls._PRE_TOKEN), "isolated"
        )
        sample = texts[:: len(texts) // cls._MAX_TEXTS + 1]
        size += len(UNSPACED.findall("".join(set().union(*sample))))
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=size, min_frequency=2, special_tokens=[cls._UNKNOWN], show_progress=False
        )
        bpe.train_from_iterator((f" {cls._LONG_WORD.sub(' ', t)}" for t in sample), trainer)
        return cls(bpe)

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        # No token spans a space, so each distinct word is encoded once.
        words = list({word for text in texts for word in text.split(" ")})
        word_tokens: dict[str, list[str]] = {}
        for start in range(0, len(words), self._CHUNK_SIZE):
            chunk = [f" {word}" for word in words[start : start + self._CHUNK_SIZE]]
            for spaced, encoding in zip(chunk, self._bpe.encode_batch(chunk), strict=True):
                word_tokens[spaced[1:]] = [spaced[begin:end] for begin, end in encoding.offsets]
        return [
            [token for word in text.split(" ") for token in word_tokens[word]] for text in texts
        ]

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
    """Return the tokenizer that the settings name, or for "auto" one that suits the texts.

    BPE is trained on the texts. `dictionary` has the user's words for a Chinese segmenter.
    """
    text = settings.text
    if settings.model.pretrained:
        spaced = choose_unit([*sources, *targets]) == "word"
        return tokenizer_for(Pretrained.open(settings.model.pretrained), spaced)
    kind = _auto_kind(sources, targets, settings.task) if text.tokens == "auto" else text.tokens
    if kind == Subwords.kind:
        return Subwords.learn([*sources, *targets], text.subwords)
    if kind == Pkuseg.kind:
        return Pkuseg.open(text.pkuseg_model, dictionary)
    return load_tokenizer({"kind": kind, "dictionary": dictionary})


def load_tokenizer(saved: dict[str, Any]) -> Tokenizer:
    """Rebuild a tokenizer from its `to_json`."""
    match saved["kind"]:
        case Characters.kind:
            return Characters()
        case Spaces.kind:
            return Spaces()
        case Words.kind:
            return Words(saved["dictionary"])
        case Jieba.kind:
            return Jieba(saved["dictionary"])
        case HFSeq2SeqTokenizer.kind:
            return tokenizer_for(
                Pretrained(saved["config"], saved["files"]), spaced=bool(saved.get("spaced"))
            )
        case Pkuseg.kind:
            return Pkuseg(saved["dictionary"], saved["files"], saved["words"])
    return Subwords(tokenizers.Tokenizer.from_str(json.dumps(saved["bpe"])))


def _auto_kind(sources: Sequence[str], targets: Sequence[str], task: Task) -> str:
    if not task.is_seq2seq and _is_pretokenized(sources):
        return Spaces.kind
    # Subwords serve a pair of languages of which only one is Chinese.
    sides = [sources, targets] if task.is_cross_lingual else [[*sources, *targets]]
    return Characters.kind if all(choose_unit(side) == "char" for side in sides) else Subwords.kind


def _is_pretokenized(texts: Sequence[str]) -> bool:
    """Return whether spaces already set off the words of Chinese, or other text's punctuation."""
    sample = texts[:: len(texts) // 2000 + 1]
    if choose_unit(sample) == "char":
        whole = "".join(sample)
        return 4 * whole.count(" ") > len(UNSPACED.findall(whole))
    return 5 * sum(bool(_ATTACHED_PUNCTUATION.search(text)) for text in sample) < len(sample)
