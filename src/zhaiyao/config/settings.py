"""Every setting, with its default, its help and its check in one place.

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
from zhaiyao.errors import InputError, suggest
from zhaiyao.limits import MAX_BEAM, MAX_TOKENS

TokenKind: TypeAlias = Literal[
    "auto", "characters", "subwords", "spaces", "words", "jieba", "pkuseg", "pretrained"
]
Place: TypeAlias = Literal["embeddings", "layers", "outputs", "attention"]

_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_TERM = re.compile(r"(?:(?<![A-Za-z\d.])\d{1,3}(?:,\d{3})+(?!\d)|\\.|[^;；、，|,\n])+")


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(|s|m|min|h)", value.strip().lower())
    if not match:
        raise ValueError("write a duration such as 90s, 5m or 1.5h")
    return float(match[1]) * _SECONDS[match[2]]


def _listed(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def split_terms(text: str) -> list[str]:
    """Split terms at commas, semicolons, bars and line breaks, but not within 1,000.

    After a backslash, a separator is a part of its term.
    """
    terms = (re.sub(r"\\([;；、，|,])", r"\1", term).strip() for term in _TERM.findall(text))
    return list(filter(None, terms))


def _terms(value: object) -> object:
    return split_terms(value) or [value] if isinstance(value, str) else value


Term: TypeAlias = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)
]
Terms: TypeAlias = Annotated[tuple[Term, ...], BeforeValidator(_terms)]


class Section(BaseModel):
    """A group of settings that cannot change once checked."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def changed(self, **changes: object) -> Self:
        """Return a checked copy with the given values. None leaves a setting as it is."""
        given = {key: value for key, value in changes.items() if value is not None}
        for key in given.keys() - type(self).model_fields.keys():
            raise InputError(f"There is no setting {key}.{suggest(key, type(self).model_fields)}")
        return self.checked(self.model_dump() | given)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Build the settings, or name the first value that is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
            raise InputError(f"{key} cannot be {problem['input']!r}: {reason}.") from None


class TextSettings(Section):
    """How text becomes tokens."""

    tokens: TokenKind = Field("auto", description="What a token is. `auto` chooses from the data.")
    subwords: int = Field(4000, ge=1, le=250_000, description="The most subwords to learn.")
    pkuseg_model: str = Field(
        "spacy_ontonotes", description="A pkuseg model's name, such as `medicine`, or its folder."
    )
    dictionary: str | None = Field(None, description="A file of words to keep whole, one a line.")
    stop_words: str | None = Field(None, description="A file of words to drop from sources.")
    noise: str | None = Field(None, description="A file of phrases to delete from all texts.")
    lowercase: bool = Field(False, description="Lowercase all texts.")
    min_rows: int = Field(1, ge=1, description="A token found in fewer rows is unknown.")
    min_count: int = Field(1, ge=1, description="A token found fewer times is unknown.")
    max_vocabulary: int | None = Field(
        None, ge=1, description="Keep only this many of the commonest tokens."
    )
    write_any: bool = Field(False, description="The output layer has the sources' tokens too.")
    shared_vocabulary: bool = Field(True, description="One vocabulary, or one for each side.")
    max_source: int | None = Field(
        None, ge=1, le=MAX_TOKENS, description="Tokens read of a source. Unset: from the data."
    )
    max_target: int | None = Field(
        None, ge=1, le=MAX_TOKENS, description="Tokens learnt of a target. Unset: from the data."
    )
    cut: Literal["end", "front", "passages"] = Field(
        "end", description="What a long source loses. `passages`: those that matter least."
    )
    marks: bool = Field(True, description="A language model learns where lines start and end.")


class ModelSettings(Section):
    """The network's parts, and its loss."""

    layer: Literal["lstm", "gru", "transformer", "pretrained"] = Field(
        "lstm", description="The kind of layer. `pretrained`: an encoder-decoder's own."
    )
    pretrained: str | None = Field(None, description="A Hugging Face model's name or folder.")
    pretrained_layers: int = Field(
        8, ge=1, le=64, description="Layers kept of a pretrained encoder."
    )
    frozen_layers: int = Field(
        8, ge=0, le=64, description="How many of those training leaves alone."
    )
    embedding: int = Field(
        128, ge=1, le=4096, description="Size of a token's vector, and a Transformer's width."
    )
    encoder: int = Field(128, ge=1, le=4096, description="Encoder units in each direction.")
    decoder: int = Field(128, ge=1, le=4096, description="Decoder units.")
    encoder_layers: int = Field(1, ge=1, le=64, description="The encoder's depth.")
    decoder_layers: int = Field(1, ge=1, le=64, description="The decoder's depth.")
    bidirectional: bool = Field(False, description="The encoder reads in both directions.")
    first_state: Literal["final", "mean", "zeros"] = Field(
        "final", description="The decoder starts from the encoder's final or mean state, or zeros."
    )
    attention: Literal["none", "context", "dot", "general", "additive"] = Field(
        "none", description="How the source is consulted. `context` is the encoder's final state."
    )
    query: Literal["current", "previous"] = Field(
        "current", description="The decoder state that attends."
    )
    feed: Literal["none", "concat", "add"] = Field(
        "none", description="How what was attended to joins the decoder's next input."
    )
    copying: bool = Field(False, description="Tokens can be copied from the source.")
    match_cues: bool = Field(False, description="Attention is told of string matches.")
    coverage: bool = Field(False, description="Attention is told where it has been.")
    coverage_loss: float = Field(1.0, ge=0, description="Weight of the loss for attending twice.")
    layer_norm: bool = Field(False, description="Normalise the outputs of recurrent stacks.")
    heads: int = Field(4, ge=1, le=64, description="A Transformer's attention heads.")
    feedforward: int = Field(512, ge=1, le=16384, description="A Transformer's inner width.")
    tie: Literal["none", "output", "all"] = Field(
        "none", description="The target embedding is the output layer; `all`: the source's too."
    )
    init: Literal["default", "uniform", "xavier"] = Field(
        "default", description="The first weights. `uniform` is within ±0.08."
    )
    vectors: str | None = Field(
        None, description="A file of word vectors to start from, or `word2vec` to train some."
    )
    freeze_vectors: bool = Field(False, description="Training leaves those vectors as they are.")
    dropout: float = Field(0.0, ge=0, lt=1, description="Share of units dropped in training.")
    dropout_on: Annotated[tuple[Place, ...], BeforeValidator(_listed)] = Field(
        ("embeddings", "layers", "outputs"), description="Where. `attention` is one of the outputs."
    )
    token_dropout: float = Field(
        0.0, ge=0, lt=1, description="Share of a batch's distinct tokens read as unknown."
    )
    label_smoothing: float = Field(
        0.0, ge=0, lt=1, description="Share of each target that is spread over the vocabulary."
    )
    sampled_softmax: int = Field(
        0, ge=0, description="A CPU trains on a batch's targets and this many more tokens. 0: all."
    )

    @property
    def family(self) -> Family:
        if self.layer == "pretrained":
            return Family.PRETRAINED_SEQ2SEQ
        return Family.PRETRAINED_ENCODER if self.pretrained else Family.FROM_SCRATCH

    @property
    def recurrent(self) -> bool:
        return self.layer in ("lstm", "gru")

    @property
    def attends(self) -> bool:
        """Whether attention lies on top of the decoder. A Transformer has that only to copy."""
        return self.attention not in ("none", "context") if self.recurrent else self.copying

    @property
    def encoded_size(self) -> int:
        return self.encoder * (1 + self.bidirectional) if self.recurrent else self.embedding

    @property
    def decoded_size(self) -> int:
        return self.decoder if self.recurrent else self.embedding

    def dropout_at(self, place: Place) -> float:
        return self.dropout if place in self.dropout_on else 0.0


class TrainingSettings(Section):
    """The budget, the batches and the optimizer."""

    time: Annotated[float | None, BeforeValidator(_seconds)] = Field(
        None, gt=0, description="The longest to train, validation included: 90s, 5m, 1.5h."
    )
    epochs: int | None = Field(None, ge=1, description="The most passes over the data.")
    steps: int | None = Field(None, ge=1, description="The most updates.")
    seed: int = Field(42, ge=0, lt=2**63, description="Seeds the split, weights and batch order.")
    batch_size: int = Field(64, ge=1, description="The most rows in a batch.")
    batch_tokens: int = Field(
        16384, ge=1, description="The most source and target tokens in a batch, with padding."
    )
    accumulate: int = Field(1, ge=1, description="Batches whose gradients add up to one update.")
    precision: Literal["fp32", "bf16"] = Field(
        "fp32", description="What most products are computed in. The weights stay in fp32."
    )
    blur: float = Field(
        0.05, ge=0, lt=1, description="How far lengths are blurred, so that batches vary by epoch."
    )
    carry_state: bool = Field(False, description="A language model reads on from line to line.")
    window: int = Field(
        32, ge=1, le=MAX_TOKENS, description="Tokens of running text in each row of a batch."
    )
    learning_rate: float = Field(0.001, gt=0, le=1, description="AdamW's highest rate.")
    pretrained_rate: float = Field(
        0.0001, gt=0, le=1, description="That of a pretrained encoder's unfrozen layers."
    )
    warmup: int = Field(0, ge=0, description="Steps over which the rate rises from zero.")
    decay: bool = Field(False, description="The rate falls to zero at the end of the budget.")
    beta2: float = Field(0.999, gt=0, lt=1, description="AdamW's memory of squared gradients.")
    weight_decay: float = Field(0.0, ge=0, le=1, description="AdamW's decay of weight matrices.")
    clip: float = Field(1.0, gt=0, description="The largest gradient norm.")
    teacher_forcing: float = Field(
        1.0, ge=0, le=1, description="The chance that a step is fed the true token."
    )
    forcing_schedule: Literal["constant", "linear", "exponential", "inverse_sigmoid"] = Field(
        "constant", description="How that chance falls over the budget."
    )
    final_forcing: float = Field(0.0, ge=0, le=1, description="What it falls toward.")
    average: float = Field(
        0.0,
        ge=0,
        lt=1,
        description="Keep a moving average of the weights, over about this share of the steps.",
    )
    keep: Literal["last", "best"] = Field(
        "last", description="Save the last weights, or those that validated best."
    )
    patience: int = Field(
        0, ge=0, description="Stop after this many validations without a gain. 0: never."
    )
    valid_rows: int = Field(500, ge=1, description="The most rows to hold out and validate on.")
    checkpoint_every: Annotated[float, BeforeValidator(_seconds)] = Field(
        30.0, gt=0, description="How often the run is saved, so that it can go on: 30s, 10m."
    )


class DecodingSettings(Section):
    """How outputs are searched for or sampled. Lengths count the model's tokens."""

    beam: int = Field(1, ge=1, le=MAX_BEAM, description="Beam width. 1 is greedy.")
    temperature: float = Field(
        0.0,
        ge=0,
        le=100,
        description="Sampling temperature: above 1 is more varied. 0: beam search.",
    )
    top_k: int = Field(0, ge=0, description="Sample from this many likeliest tokens. 0: all.")
    top_p: float = Field(
        1.0, gt=0, le=1, description="Sample from the likeliest tokens that add up to this."
    )
    seed: int = Field(42, ge=0, lt=2**63, description="Seeds sampling, with each row's text.")
    length_penalty: float = Field(
        1.0,
        ge=0,
        le=10,
        description="Rank by log-probability / length ** this. Higher favours longer outputs.",
    )
    no_repeat_ngram: int | None = Field(
        0, ge=0, description="No run of this many tokens repeats. 0: off. Unset: from the data."
    )
    min_length: int = Field(1, ge=0, le=MAX_TOKENS, description="The fewest tokens in an output.")
    max_length: int | None = Field(
        None,
        ge=1,
        le=MAX_TOKENS,
        description="The most tokens in an output: characters, for Chinese. Unset: from the data.",
    )
    batch_size: int = Field(64, ge=1, description="The most rows decoded at once.")
    consensus: int = Field(
        0,
        ge=0,
        le=MAX_BEAM,
        description="Draw this many samples, and take the most typical. 0: off.",
    )
    tune: bool = Field(
        False, description="Training picks `consensus` and `length_penalty` on the validation rows."
    )
    whole_codes: bool | None = Field(
        False, description="Quantities and codes come whole from the source. Unset: from the data."
    )
    keep: Terms = Field(
        (), description="Terms that every output must contain, separated by commas."
    )
    ban: Terms = Field((), description="Terms that no output may contain, separated by commas.")

    @field_validator("max_length")
    @classmethod
    def _leaves_room(cls, most: int | None, checked: ValidationInfo) -> int | None:
        if most and checked.data.get("min_length", 0) > most:
            raise ValueError("min_length is above it")
        return most


class Settings(Section):
    """All the settings of a model."""

    task: Task = Field(Task.SUMMARIZE, description="What is learnt. It picks the default preset.")
    text: TextSettings = TextSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    decoding: DecodingSettings = DecodingSettings()

    @cached_property
    def origins(self) -> dict[str, str]:
        """Where each value came from, by full name: "default", "preset pointer", "data", ..."""
        return dict.fromkeys(self.flat(), "default")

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
    includes None, which stands for the model's own value.
    """
    return {
        name: ((list[Term] if field.default == () else field.annotation) | None, field.description)  # type: ignore[operator]
        for name, field in DecodingSettings.model_fields.items()
        if name != "tune"  # it acts during training
    }
