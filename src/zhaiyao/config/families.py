"""The model families, and everything that differs between them."""

from enum import Enum


class Family(Enum):
    """Where a network comes from. A pretrained family's value is its default preset."""

    FROM_SCRATCH = None
    PRETRAINED_ENCODER = "pretrained-encoder"  # such as BERT, under a decoder that is trained here
    PRETRAINED_SEQ2SEQ = "pretrained-seq2seq"  # such as T5 or BART, fine-tuned whole

    @property
    def is_pretrained(self) -> bool:
        """Whether the tokenizer and some weights come from a Hugging Face model."""
        return self is not Family.FROM_SCRATCH

    @property
    def has_fixed_vocabulary(self) -> bool:
        """Whether the vocabulary and the maximum length are the pretrained model's own."""
        return self is Family.PRETRAINED_SEQ2SEQ

    @property
    def has_encoder_ids(self) -> bool:
        """Whether each source token also carries its id in a pretrained encoder's vocabulary."""
        return self is Family.PRETRAINED_ENCODER
