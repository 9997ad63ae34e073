"""Display names of the scores, and of the reasons why training stopped."""

SCORE_NAMES = {
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "rougeLsum": "ROUGE-Lsum",
    "bleu": "BLEU",
    "chrf": "chrF",
    "bleu_k": "BLEU-k",
    "perplexity": "perplexity",
    "accuracy": "accuracy",
}

STOPPED = {
    "time": "the time is up",
    "epochs": "the epochs are done",
    "steps": "the steps are done",
    "no gain": "more training would not help",
    "not finite": "the loss is no longer finite",
}


def score_name(key: str) -> str:
    """Return a score's usual spelling: ROUGE-L for `rougeL`, and an unlisted key in capitals."""
    return SCORE_NAMES.get(key, key.upper())
