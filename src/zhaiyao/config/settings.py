"""Every setting, with its default, its help and its validation in one place.

The defaults here are the base: plain textbook values that never change. Presets list what differs
from them, so tuning one preset leaves the others alone.
"""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from zhaiyao.config.families import Family
from zhaiyao.config.tasks import Task
from zhaiyao.config.validation import refusal, validation_reason
from zhaiyao.errors import InputError, suggest
from zhaiyao.i18n import N_, _
from zhaiyao.limits import MAX_BEAM, MAX_TOKENS

TokenKind: TypeAlias = Literal[
    "auto", "characters", "subwords", "spaces", "words", "jieba", "pkuseg", "pretrained"
]
DropoutSite: TypeAlias = Literal["embeddings", "layers", "outputs", "attention"]

_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_TERM = re.compile(r"(?:(?<![A-Za-z\d.])\d{1,3}(?:,\d{3})+(?!\d)|\\.|[^;；、，|,\n])+")


def _parse_duration(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?(?:e-?\d+)?) ?(|s|m|min|h)", value.strip().lower())
    if not match:
        raise ValueError(_("write a duration such as 90s, 5m or 1.5h"))
    return float(match[1]) * _SECONDS[match[2]]


def _split_list(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def split_terms(text: str) -> list[str]:
    """Split terms at commas, semicolons, bars and line breaks, but not within 1,000.

    A backslash escapes a separator.
    """
    terms = (re.sub(r"\\([;；、，|,])", r"\1", term).strip() for term in _TERM.findall(text))
    return list(filter(None, terms))


def _parse_terms(value: object) -> object:
    return (split_terms(value) or [value]) if isinstance(value, str) else value


Term: TypeAlias = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)
]
Terms: TypeAlias = Annotated[tuple[Term, ...], BeforeValidator(_parse_terms)]


class Section(BaseModel):
    """A group of settings, validated and immutable."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def changed(self, **changes: object) -> Self:
        """Return a validated copy with the given values. None leaves a setting as it is."""
        given = {key: value for key, value in changes.items() if value is not None}
        for key in given.keys() - type(self).model_fields.keys():
            raise InputError(
                _("There is no setting {name}.", name=key) + suggest(key, type(self).model_fields)
            )
        return self.checked(self.model_dump() | given)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Validate the values, and raise `InputError` for the first that is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            raise InputError(refusal(key, problem["input"], validation_reason(problem))) from None


class TextSettings(Section):
    """How text becomes tokens."""

    tokens: TokenKind = Field(
        "auto", description=N_("The tokenizer. `auto` chooses from the data.")
    )
    subwords: int = Field(4000, ge=1, le=250_000, description=N_("The size of the BPE vocabulary."))
    pkuseg_model: str = Field(
        "spacy_ontonotes",
        description=N_("A pkuseg model's name, such as `medicine`, or its folder."),
    )
    dictionary: str | None = Field(
        None, description=N_("A file of words that are never split, one per line.")
    )
    stop_words: str | None = Field(None, description=N_("A file of words to drop from sources."))
    noise: str | None = Field(None, description=N_("A file of phrases to delete from all texts."))
    lowercase: bool = Field(False, description=N_("Lowercase all texts."))
    min_rows: int = Field(
        1, ge=1, description=N_("A token in fewer rows is out-of-vocabulary (OOV).")
    )
    min_count: int = Field(
        1, ge=1, description=N_("A token with a lower count is out-of-vocabulary (OOV).")
    )
    max_vocabulary: int | None = Field(
        None, ge=1, description=N_("Keep only this many of the most frequent tokens.")
    )
    write_any: bool = Field(
        False, description=N_("The output layer also has the tokens that occur only in sources.")
    )
    shared_vocabulary: bool = Field(
        True, description=N_("Use one vocabulary for sources and targets.")
    )
    max_source: int | None = Field(
        None,
        ge=1,
        le=MAX_TOKENS,
        description=N_("Truncate sources to this many tokens. Unset: from the data."),
    )
    max_target: int | None = Field(
        None,
        ge=1,
        le=MAX_TOKENS,
        description=N_("Truncate targets to this many tokens. Unset: from the data."),
    )
    cut: Literal["end", "front", "passages"] = Field(
        "end",
        description=N_("What truncation drops: the end, the front, or the least useful passages."),
    )
    marks: bool = Field(
        True, description=N_("A language model sees an end-of-sentence token between lines.")
    )


class ModelSettings(Section):
    """The network's parts, and its loss."""

    layer: Literal["lstm", "gru", "transformer", "pretrained"] = Field(
        "lstm", description=N_("The type of layer. `pretrained`: a Hugging Face encoder-decoder.")
    )
    pretrained: str | None = Field(None, description=N_("A Hugging Face model's name or folder."))
    pretrained_layers: int = Field(
        8, ge=1, le=64, description=N_("How many of a pretrained encoder's layers to use.")
    )
    frozen_layers: int = Field(
        8, ge=0, le=64, description=N_("How many of those layers are frozen.")
    )
    embedding: int = Field(
        128,
        ge=1,
        le=4096,
        description=N_("The embedding size, and a Transformer's model dimension."),
    )
    encoder: int = Field(
        128, ge=1, le=4096, description=N_("The encoder's hidden size, per direction.")
    )
    decoder: int = Field(128, ge=1, le=4096, description=N_("The decoder's hidden size."))
    encoder_layers: int = Field(1, ge=1, le=64, description=N_("The number of encoder layers."))
    decoder_layers: int = Field(1, ge=1, le=64, description=N_("The number of decoder layers."))
    bidirectional: bool = Field(False, description=N_("Use a bidirectional encoder."))
    first_state: Literal["final", "mean", "zeros"] = Field(
        "final",
        description=N_("The decoder's initial state: the encoder's final or mean state, or zeros."),
    )
    attention: Literal["none", "context", "dot", "general", "additive"] = Field(
        "none",
        description=N_("The attention score. `context` uses the encoder's final state instead."),
    )
    query: Literal["current", "previous"] = Field(
        "current", description=N_("The decoder state that is the attention query.")
    )
    feed: Literal["none", "concat", "add"] = Field(
        "none",
        description=N_("Input feeding: how the context vector joins the decoder's next input."),
    )
    copying: bool = Field(
        False, description=N_("Use a pointer-generator, which can copy OOV tokens from the source.")
    )
    match_cues: bool = Field(
        False, description=N_("Give attention features for n-grams that match the output so far.")
    )
    word_tags: bool = Field(
        False,
        description=N_(
            "Give the encoder each character's place in its word, and the word's part of "
            "speech, from jieba."
        ),
    )
    coverage: bool = Field(False, description=N_("Use coverage attention (See et al. 2017)."))
    coverage_loss: float = Field(1.0, ge=0, description=N_("The weight of the coverage loss."))
    layer_norm: bool = Field(
        False, description=N_("Apply layer normalization to the outputs of recurrent stacks.")
    )
    heads: int = Field(
        4, ge=1, le=64, description=N_("The number of a Transformer's attention heads.")
    )
    feedforward: int = Field(
        512, ge=1, le=16384, description=N_("The size of a Transformer's feed-forward layers.")
    )
    tie: Literal["none", "output", "all"] = Field(
        "none",
        description=N_(
            "Weight tying: the target embedding with the output layer; `all`: the source's too."
        ),
    )
    init: Literal["default", "uniform", "xavier"] = Field(
        "default", description=N_("Weight initialization. `uniform` is within ±0.08.")
    )
    vectors: str | None = Field(
        None,
        description=N_("A file of word vectors for the embeddings, or `word2vec` to train some."),
    )
    freeze_vectors: bool = Field(False, description=N_("Freeze those vectors."))
    dropout: float = Field(0.0, ge=0, lt=1, description=N_("The dropout probability."))
    dropout_on: Annotated[tuple[DropoutSite, ...], BeforeValidator(_split_list)] = Field(
        ("embeddings", "layers", "outputs"),
        description=N_("Where dropout applies. `outputs` includes `attention`."),
    )
    token_dropout: float = Field(
        0.0,
        ge=0,
        lt=1,
        description=N_("Word dropout: the fraction of a batch's distinct tokens treated as OOV."),
    )
    label_smoothing: float = Field(
        0.0,
        ge=0,
        lt=1,
        description=N_("The probability mass that label smoothing spreads over the vocabulary."),
    )
    sampled_softmax: int = Field(
        0,
        ge=0,
        description=N_("Sampled softmax on a CPU: tokens drawn besides a batch's targets. 0: off."),
    )

    @property
    def family(self) -> Family:
        if self.layer == "pretrained":
            return Family.PRETRAINED_SEQ2SEQ
        return Family.PRETRAINED_ENCODER if self.pretrained else Family.FROM_SCRATCH

    @property
    def has_source_features(self) -> bool:
        """Whether a source id carries a feature in its high bits. See `contract`."""
        return self.word_tags or self.family.has_encoder_ids

    @property
    def recurrent(self) -> bool:
        return self.layer in ("lstm", "gru")

    @property
    def attends(self) -> bool:
        """Whether an attention layer follows the decoder. A Transformer has one only to copy."""
        return self.attention not in ("none", "context") if self.recurrent else self.copying

    @property
    def encoded_size(self) -> int:
        """The size of the encoder's output at each position."""
        return self.encoder * (2 if self.bidirectional else 1) if self.recurrent else self.embedding

    @property
    def decoded_size(self) -> int:
        """The size of the decoder stack's output."""
        return self.decoder if self.recurrent else self.embedding

    def dropout_at(self, site: DropoutSite) -> float:
        return self.dropout if site in self.dropout_on else 0.0


class TrainingSettings(Section):
    """The budget, the batches and the optimizer."""

    time: Annotated[float | None, BeforeValidator(_parse_duration)] = Field(
        None, gt=0, description=N_("The time budget, validation included: 90s, 5m, 1.5h.")
    )
    epochs: int | None = Field(None, ge=1, description=N_("The maximum number of epochs."))
    steps: int | None = Field(None, ge=1, description=N_("The maximum number of optimizer steps."))
    seed: int = Field(
        42, ge=0, lt=2**63, description=N_("Seeds the split, weights and batch order.")
    )
    batch_size: int = Field(64, ge=1, description=N_("The maximum number of rows in a batch."))
    batch_tokens: int = Field(
        16384,
        ge=1,
        description=N_("The maximum number of source and target tokens in a batch, with padding."),
    )
    accumulate: int = Field(
        1, ge=1, description=N_("Gradient accumulation: the number of batches per optimizer step.")
    )
    precision: Literal["fp32", "bf16"] = Field(
        "fp32", description=N_("`bf16` is mixed precision by autocast. The weights stay in fp32.")
    )
    blur: float = Field(
        0.05,
        ge=0,
        lt=1,
        description=N_("Noise in length bucketing, as a fraction, so that batches vary by epoch."),
    )
    carry_state: bool = Field(
        False,
        description=N_("Truncated BPTT: carry a language model's state across lines and batches."),
    )
    window: int = Field(
        32, ge=1, le=MAX_TOKENS, description=N_("The sequence length of truncated BPTT.")
    )
    learning_rate: float = Field(0.001, gt=0, le=1, description=N_("AdamW's peak learning rate."))
    pretrained_rate: float = Field(
        0.0001,
        gt=0,
        le=1,
        description=N_("The peak learning rate of a pretrained encoder's unfrozen layers."),
    )
    warmup: int = Field(
        0, ge=0, description=N_("The number of steps of linear learning-rate warmup.")
    )
    decay: bool = Field(
        False, description=N_("Decay the learning rate linearly to zero at the end of the budget.")
    )
    beta2: float = Field(0.999, gt=0, lt=1, description=N_("AdamW's β₂."))
    weight_decay: float = Field(
        0.0, ge=0, le=1, description=N_("AdamW's weight decay, on matrices only.")
    )
    clip: float = Field(1.0, gt=0, description=N_("Gradient clipping: the maximum norm."))
    teacher_forcing: float = Field(
        1.0,
        ge=0,
        le=1,
        description=N_("The teacher forcing ratio: the probability of feeding the true token."),
    )
    forcing_schedule: Literal["constant", "linear", "exponential", "inverse_sigmoid"] = Field(
        "constant", description=N_("Scheduled sampling: how that ratio decays over the budget.")
    )
    final_forcing: float = Field(
        0.0, ge=0, le=1, description=N_("The teacher forcing ratio at the end of the schedule.")
    )
    average: float = Field(
        0.0,
        ge=0,
        lt=1,
        description=N_(
            "Keep an exponential moving average (EMA) of the weights, over about this "
            "fraction of the steps so far. 0: off."
        ),
    )
    keep: Literal["last", "best"] = Field(
        "last", description=N_("Save the last weights, or those with the best validation.")
    )
    patience: int = Field(
        0,
        ge=0,
        description=N_("Early stopping: the validations allowed without improvement. 0: off."),
    )
    valid_rows: int = Field(500, ge=1, description=N_("The maximum number of validation rows."))
    checkpoint_every: Annotated[float, BeforeValidator(_parse_duration)] = Field(
        30.0, gt=0, description=N_("How often to save a checkpoint: 30s, 10m.")
    )


class DecodingSettings(Section):
    """How outputs are searched for or sampled. Lengths count the model's tokens."""

    beam: int = Field(1, ge=1, le=MAX_BEAM, description=N_("The beam size. 1 is greedy decoding."))
    temperature: float = Field(
        0.0,
        ge=0,
        le=100,
        description=N_("The sampling temperature. Higher is more varied. 0: beam search."),
    )
    top_k: int = Field(
        0, ge=0, description=N_("Top-k sampling: draw from the k likeliest tokens. 0: off.")
    )
    top_p: float = Field(
        1.0,
        gt=0,
        le=1,
        description=N_("Nucleus sampling: draw from the likeliest tokens that sum to p."),
    )
    seed: int = Field(
        42, ge=0, lt=2**63, description=N_("Seeds sampling, together with each row's text.")
    )
    length_penalty: float = Field(
        1.0,
        ge=0,
        le=10,
        description=N_("Rank by log-probability / length ** this. Higher favours longer outputs."),
    )
    no_repeat_ngram: int | None = Field(
        0,
        ge=0,
        description=N_("Block repeated n-grams of this many tokens. 0: off. Unset: from the data."),
    )
    min_length: int = Field(
        1, ge=0, le=MAX_TOKENS, description=N_("The minimum output length in tokens.")
    )
    max_length: int | None = Field(
        None,
        ge=1,
        le=MAX_TOKENS,
        description=N_(
            "The maximum output length in tokens (characters, for Chinese). Unset: from the data."
        ),
    )
    batch_size: int = Field(64, ge=1, description=N_("The maximum number of rows decoded at once."))
    consensus: int = Field(
        0,
        ge=0,
        le=MAX_BEAM,
        description=N_("Minimum Bayes risk (MBR) decoding over this many samples. 0: off."),
    )
    tune: bool = Field(
        False,
        description=N_(
            "After training, choose `consensus` and `length_penalty` on the validation rows."
        ),
    )
    whole_codes: bool | None = Field(
        False,
        description=N_(
            "Constrained decoding: numbers and codes are copied whole from the source. "
            "Unset: from the data."
        ),
    )
    faithful: bool | None = Field(
        False,
        description=N_(
            "Reject outputs that are ill-formed, drop a negation or invent a name. If none "
            "is left, extract the source's best clauses. Unset: from the data."
        ),
    )
    min_confidence: float = Field(
        0.0,
        ge=0,
        le=1,
        description=N_(
            "With `faithful`, extract clauses in place of an output below this confidence."
        ),
    )
    keep: Terms = Field(
        (),
        description=N_(
            "Constrained decoding: comma-separated terms that every output must contain."
        ),
    )
    ban: Terms = Field(
        (),
        description=N_("Constrained decoding: comma-separated terms that no output may contain."),
    )

    @field_validator("max_length")
    @classmethod
    def _not_below_min_length(cls, max_length: int | None, info: ValidationInfo) -> int | None:
        if max_length and info.data.get("min_length", 0) > max_length:
            raise ValueError(_("min_length is above it"))
        return max_length


class Settings(Section):
    """All the settings of a model."""

    task: Task = Field(
        Task.SUMMARIZE,
        description=N_("What the model is trained to do. It chooses the default preset."),
    )
    text: TextSettings = TextSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    decoding: DecodingSettings = DecodingSettings()

    @cached_property
    def origins(self) -> dict[str, str]:
        """Where each value came from, by full name: "default", "preset pointer", "data", ..."""
        return dict.fromkeys(self.flat(), N_("default"))

    def flat(self) -> dict[str, object]:
        """Return the values by full name, such as `model.dropout`."""
        return flatten(self.model_dump())


def flatten(values: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """Turn nested values such as `{"model": {"dropout": 0}}` into `{"model.dropout": 0}`."""
    flat: dict[str, object] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def decoding_options() -> dict[str, tuple[Any, str | None]]:
    """Return the type and help of each decoding setting that a single call can override.

    The command line's flags and the HTTP API's fields are both generated from this. Each type
    includes None, which stands for the model's own value. The help is not yet translated.
    """
    return {
        name: ((list[Term] if field.default == () else field.annotation) | None, field.description)  # type: ignore[operator]
        for name, field in DecodingSettings.model_fields.items()
        if name != "tune"  # it acts during training
    }
