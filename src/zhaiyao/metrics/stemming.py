"""English stems as ROUGE-1.5.5's `-m` gives them.

Words of up to three letters stay. Irregular forms come from WordNet, and the rest goes through
Porter's (1980) algorithm. Library stemmers give other scores, because ROUGE's step 4 may remove
up to three suffixes where Porter's removes one.
"""

from functools import cache, lru_cache
from importlib import resources

_STEP_2 = {
    "ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize",
    "bli": "ble", "alli": "al", "entli": "ent", "eli": "e", "ousli": "ous", "ization": "ize",
    "ation": "ate", "ator": "ate", "alism": "al", "iveness": "ive", "fulness": "ful",
    "ousness": "ous", "aliti": "al", "iviti": "ive", "biliti": "ble", "logi": "log",
}  # fmt: skip
_STEP_3 = {
    "icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": "",
}  # fmt: skip
_STEP_4 = (
    "al ance ence er ic able ible ant ement ou ism ate iti ous ive ize",
    "ment",
    "ent ion",
)


@lru_cache(maxsize=100_000)
def stem_word(word: str) -> str:
    """Return the stem of a lowercase word, by Porter's steps 1 to 5."""
    if len(word) <= 3:
        return word
    if word in _irregular():
        return _irregular()[word]
    word = _replace(_replace(_uninflect(word), _STEP_2, above=0), _STEP_3, above=0)
    for suffixes in _STEP_4:
        if not word.endswith("ion") or word.endswith(("sion", "tion")):
            word = _replace(word, dict.fromkeys(suffixes.split(), ""), above=1)
    if word.endswith("e") and _measure(word[:-1]) > 0 and not _is_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word) > 1 else word


@cache
def _irregular() -> dict[str, str]:
    lines = (resources.files(__package__) / "wordnet_irregular.txt").read_text("utf-8").splitlines()
    return dict(line.split() for line in lines if not line.startswith("#"))


def _uninflect(word: str) -> str:
    """Porter's step 1: plurals, -ed, -ing and a final y."""
    word = _replace(word, {"sses": "ss", "ies": "i", "ss": "ss", "s": ""}, above=-1)
    if word.endswith("eed"):
        word = _replace(word, {"eed": "ee"}, above=0)
    elif word.endswith(("ed", "ing")):
        stem = word[: -2 if word.endswith("ed") else -3]
        if "v" in _shape(stem):
            doubled = stem[-1:] == stem[-2:-1] and stem[-1] not in "aeiouylsz"
            silent_e = stem.endswith(("at", "bl", "iz")) or _is_short(stem)
            word = stem[:-1] if doubled else (stem + "e" if silent_e else stem)
    return word[:-1] + "i" if word.endswith("y") and "v" in _shape(word[:-1]) else word


def _replace(word: str, endings: dict[str, str], above: int) -> str:
    """Replace the longest matching ending, if the `_measure` of the stem before it is `above`."""
    ending = max(filter(word.endswith, endings), key=len, default="")
    stem = word.removesuffix(ending)
    return stem + endings[ending] if ending and _measure(stem) > above else word


def _shape(word: str) -> str:
    """Spell a word as consonants and vowels: "toy" is "cvc", and "dry" is "ccv"."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape.endswith("c")) else "c"
    return shape


def _measure(word: str) -> int:
    """Porter's m: the number of times that a consonant follows a vowel."""
    return _shape(word).count("vc")


def _is_short(word: str) -> bool:
    return _measure(word) == 1 and _shape(word).endswith("cvc") and word[-1] not in "wxy"
