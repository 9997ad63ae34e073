"""Evaluation: a model's scores beside those of baselines, or a language model's perplexity."""
