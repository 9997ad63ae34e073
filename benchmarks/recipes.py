"""Each classic system on its own corpus, beside the default on the same data in the same time."""

from collections.abc import Iterator
from pathlib import Path

from processes import Finding
from runs import listed, measure

import zhaiyao

CAP = "5m"

# The corpus, and how far the validation loss must fall below the untrained loss, in nats. Knowing
# only how common each token is gains under 3. plain-lstm's rate leaves it short of even that.
RECIPES = {
    "plain-lstm": ("csl", 1),
    "additive-gru": ("automaster", 3),
    "dot-bilstm": ("csl", 3),
    "lstm-lm": ("ptb", 3),
    "transformer": ("multi30k", 3),
}
# Whole abstracts would leave plain-lstm fewer than 30 steps.
_CUTS = {"plain-lstm": {"max_source": 40}}
_COUNTED_AS_LSTM_LM = {"carry_state": False, "marks": False}

_CHECK_LINES, _NEXT_LINES = 600, 400
_CHECK_LOSS = 0.15, 0.25
_CHECK_SOURCES = "go .", "i lost ."


def recipe_findings(preset: str, data: Path, split: str, seed: int) -> Iterator[Finding]:
    corpus, gain = RECIPES[preset]
    run = measure(data / corpus, split, CAP, seed, preset, **_CUTS.get(preset, {}))
    first, last = run.training.losses[0], run.training.history[-1].valid_loss
    lowest = min(check.valid_loss for check in run.training.history)
    yield Finding(
        f"{preset} on {corpus}, capped at {CAP}: loss {first:.2f} to {last:.2f} in "
        f"{run.training.steps} steps (lowest {lowest:.2f}, target {first - gain:.2f}); {run}; "
        f"for example {[example.prediction for example in run.scores.examples]}",
        lowest < first - gain,
    )
    alike = _COUNTED_AS_LSTM_LM if preset == "lstm-lm" else {}
    default = measure(data / corpus, split, CAP, seed, **alike)
    yield Finding(
        f"the default beside {preset}: {default}",
        default.scores.signed_score > run.scores.signed_score,
    )


def context_gru_findings(tatoeba: Path, seed: int) -> Iterator[Finding]:
    """The recipe trains on all of its 600 lines. Both models are scored on the lines after them."""
    rows = [tuple(line.split("\t")) for line in tatoeba.read_text("utf-8").splitlines()]
    rows, unseen = rows[:_CHECK_LINES], rows[_CHECK_LINES : _CHECK_LINES + _NEXT_LINES]
    options = {"seed": seed, "device": "cpu"}
    model = zhaiyao.train(rows, valid=rows, preset="context-gru", **options)

    def words(text: str) -> str:
        return " ".join(token.text for token in zhaiyao.tokens(model, text))

    known = {(words(source), words(target)) for source, target in rows}
    found = list(zip(_CHECK_SOURCES, model.predict(_CHECK_SOURCES), strict=True))
    run, scores = model.training, zhaiyao.evaluate(model, unseen, lowercase=True)
    loss = run.history[-1].train_loss
    yield Finding(
        f"context-gru: loss {loss:.2f} (target near 0.2); {found}; {run.seconds:.0f} s, "
        f"{run.tokens_per_second:.0f} target tokens/s; on the next lines {listed(scores)}, "
        f"{scores.seen_in_training} seen in training",
        _CHECK_LOSS[0] < loss < _CHECK_LOSS[1] and known.issuperset(found),
    )
    default = zhaiyao.train(rows, task="translate", time=run.seconds, **options)
    theirs = zhaiyao.evaluate(default, unseen, lowercase=True)
    yield Finding(
        f"the default beside context-gru: {listed(theirs)}; {default.training.seconds:.0f} s",
        theirs.values["chrf"] > scores.values["chrf"],
    )
