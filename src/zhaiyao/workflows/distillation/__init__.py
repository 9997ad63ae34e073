"""Sequence-level knowledge distillation: a teacher labels rows, and a student learns from them."""
