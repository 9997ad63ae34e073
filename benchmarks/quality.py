"""Measure the default models and the presets on public corpora, and exit 1 if it misses a target.

docs/performance.md has the method, the layout of the data folder, and the current figures.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from processes import Finding, report
from recipes import RECIPES, context_gru_findings, recipe_findings
from runs import SUMMARIES, Run, measure
from summaries import PARTS as SUMMARY_PARTS
from summaries import summary_findings

import zhaiyao

BUDGETS = dict.fromkeys(SUMMARIES, "60s") | {"multi30k": "10m", "tatoeba_fra": "10m", "ptb": "15m"}
PARTS = [*BUDGETS, *SUMMARY_PARTS, "context-gru", *RECIPES, "rouge", "help"]

TARGETS = {"csl": 55, "multi30k": 34, "ptb": 105}
CLEAR_MARGIN = 5  # points over the baseline, where there is no target
MEMORY_GB = 1.5
HELP_SECONDS = 0.5


def corpus_finding(name: str, run: Run) -> Finding:
    scores = run.scores
    target = (
        TARGETS.get(name) or max(b.signed_score for b in scores.baselines.values()) + CLEAR_MARGIN
    )
    met = scores.perplexity <= target if scores.perplexity else scores.signed_score >= target
    return Finding(f"{name} (target {target:.1f}): {run}", met and run.peak_gb < MEMORY_GB)


def against_perl_rouge(folder: Path) -> Finding:
    """Compare each F1 with ROUGE-1.5.5's, which rounds to five places."""
    variants = {"scores": {}, "scores_stemmed": {"stem": True}, "scores_sentence_split": {}}
    gaps = []
    for path in sorted(folder.glob("*.jsonl")):
        for case in map(json.loads, path.read_text("utf-8").splitlines()):
            for variant in variants.keys() & case.keys():
                texts = [case["hyp"], *case["refs"]]
                if variant == "scores_sentence_split":
                    texts = [text.replace("。", "。\n") for text in texts]
                ours = zhaiyao.rouge(texts[:1], [texts[1:]], sentences="lines", **variants[variant])
                values = [("1", ours.rouge1), ("2", ours.rouge2), ("l", ours.rougeLsum)]
                if variant != "scores_sentence_split":
                    values.append(("l", ours.rougeL))
                gaps += [abs(f1 / 100 - case[variant][f"rouge-{n}"]["f"]) for n, f1 in values]
    return Finding(
        f"ROUGE-1.5.5: {len(gaps):,} values, the largest gap {max(gaps):.6f}", max(gaps) < 2e-5
    )


def help_time() -> Finding:
    def once() -> float:
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "zhaiyao", "--help"], check=True, capture_output=True)
        return time.perf_counter() - began

    seconds = statistics.median(once() for _ in range(9))
    return Finding(f"--help: {seconds:.2f} s (target {HELP_SECONDS})", seconds < HELP_SECONDS)


def findings(options: argparse.Namespace) -> Iterator[Finding]:
    if "help" in options.only:
        yield help_time()
    if "rouge" in options.only:
        yield against_perl_rouge(options.data / "rouge155")
    for name, budget in BUDGETS.items():
        for seed in options.seeds if name in options.only else ():
            run = measure(options.data / name, options.split, options.time or budget, seed)
            yield corpus_finding(name, run)
    for seed in options.seeds:
        for part in filter(options.only.__contains__, SUMMARY_PARTS):
            yield from summary_findings(part, options.data, options.split, seed)
        if "context-gru" in options.only:
            yield from context_gru_findings(options.data / "saved_files" / "no_header.txt", seed)
        for preset in filter(options.only.__contains__, RECIPES):
            yield from recipe_findings(preset, options.data, options.split, seed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev")
    parser.add_argument("--time", help="another budget for the default models")
    parser.add_argument("--seeds", nargs="+", type=int, default=[42])
    return report(findings(parser.parse_args()))


if __name__ == "__main__":
    sys.exit(main())
