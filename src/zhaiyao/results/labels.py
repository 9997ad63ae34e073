"""What scores, baselines, symptoms and the ends of runs are called, in the user's language."""

import re

from zhaiyao.errors import count_of
from zhaiyao.i18n import N_, _, pgettext

REFERENCES = N_("references")
UNCHANGED_SOURCE = N_("the source, unchanged")

SCORE_NAMES = {
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "rougeLsum": "ROUGE-Lsum",
    "bleu": "BLEU",
    "chrf": "chrF",
    "bleu_k": "BLEU-k",
    "perplexity": N_("perplexity"),
    "accuracy": N_("accuracy"),
}

STOPPED = {
    "time": N_("the time is up"),
    "epochs": N_("the epochs are done"),
    "steps": N_("the steps are done"),
    "no gain": N_("more training would not help"),
    "not finite": N_("the loss is no longer finite"),
}

SYMPTOMS = {
    "empty": N_("many outputs are empty"),
    "punctuation": N_("many outputs are mostly punctuation"),
    "loops": N_("many outputs repeat themselves"),
    "alike": N_("most outputs are the same text"),
    "ignores source": N_("the outputs have nothing to do with their sources"),
}
"""The signs that a model has collapsed, by the `kind` of their finding."""

_MEANINGS = {
    "rouge1": N_("The characters or words shared with the reference. 100 is all of them."),
    "rouge2": N_("The same for neighbouring pairs, so it rewards the reference's own wording."),
    "rougeL": N_("The longest sequence shared with the reference, in order. 100 is identical."),
    "rougeLsum": N_("ROUGE-L sentence by sentence, so their order does not matter."),
    "bleu": N_("The runs of up to four words shared with the reference. 100 is identical."),
    "chrf": N_("The runs of characters shared with the reference. It is steadier than BLEU."),
    "bleu_k": N_("Each row's own BLEU on short runs of words, averaged."),
    "perplexity": N_("How many tokens the model hesitates between, on average. Lower is better."),
    "accuracy": N_("How often the model's first guess is the next token, in percent."),
}
_BASELINE_NAME = re.compile(r"(lead|textrank) \((?:first )?([\d,]+) (character|word)s?\)")


def score_name(key: str) -> str:
    """Return a score's usual spelling: ROUGE-L for `rougeL`, and an unlisted key in capitals."""
    return _(SCORE_NAMES.get(key, key.upper()))


def score_meaning(key: str) -> str:
    """Return a line on what a score measures, or nothing for an unlisted key."""
    return _(_MEANINGS.get(key, ""))


def system_name(name: str) -> str:
    """Translate the name of a baseline, which as a JSON key stays English. Others are kept."""
    if match := _BASELINE_NAME.fullmatch(name):
        kind, count, unit = match.groups()
        length = count_of(int(count.replace(",", "")), "word" if unit == "word" else "character")
        if kind == "lead":
            return _("lead (first {length})", length=length)
        return _("textrank ({length})", length=length)
    return _(name) if name in (REFERENCES, UNCHANGED_SOURCE) else name


def unit_name(unit: str) -> str:
    """Return what lengths are counted in, for "char" or "word"."""
    return pgettext("unit", "characters") if unit == "char" else pgettext("unit", "words")


def length_label(side: str, unit: str) -> str:
    """Return the label of the lengths of one `side`, "source" or "target"."""
    if side == "source":
        return _("source, {unit}", unit=unit_name(unit))
    return _("target, {unit}", unit=unit_name(unit))
