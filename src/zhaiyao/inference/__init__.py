"""Text in, text out: trained models, extractive baselines, and the alignment of outputs."""
