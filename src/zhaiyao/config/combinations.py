"""Validation across settings: those that would have no effect, and those that conflict."""

from collections.abc import Iterable, Iterator

from zhaiyao.config.settings import ModelSettings, Settings
from zhaiyao.errors import InputError
from zhaiyao.i18n import _

_RECURRENT_ONLY = "encoder decoder bidirectional first_state attention query feed layer_norm"
_NEED_A_SOURCE = (
    "stop_words write_any shared_vocabulary cut encoder encoder_layers bidirectional first_state "
    "attention query feed copying match_cues word_tags coverage whole_codes faithful tune"
)
_FIXED_BY_PRETRAINED = (
    f"{_RECURRENT_ONLY} min_rows min_count max_vocabulary shared_vocabulary embedding "
    "encoder_layers decoder_layers copying match_cues coverage heads feedforward tie init "
    "vectors dropout_on write_any token_dropout sampled_softmax teacher_forcing forcing_schedule"
)


def check_applicable(settings: Settings, names: Iterable[str]) -> None:
    """Refuse a setting that the user has named, and that would have no effect."""
    reasons = {key: reason for keys, reason in _ineffective(settings) for key in keys.split()}
    for name in names:
        if reason := reasons.get(name.rpartition(".")[2]):
            raise InputError(
                _("The setting {name} does not apply here: {reason}.", name=name, reason=reason)
            )


def check_combination(settings: Settings) -> None:
    """Refuse settings from which no model can be built or trained."""
    if problem := next(_conflicts(settings), None):
        raise InputError(problem)


def _ineffective(settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield settings that have no effect, and why. Of several reasons, the last is given."""
    text, model, training = settings.text, settings.model, settings.training
    if text.tokens not in ("auto", "subwords"):
        yield "subwords", _("the tokens are {tokens}", tokens=text.tokens)
    if text.tokens != "pkuseg":
        yield "pkuseg_model", _("it needs tokens=pkuseg")
    if text.tokens not in ("words", "jieba", "pkuseg"):
        yield "dictionary", _("it needs tokens=jieba, pkuseg or words")
    if text.tokens in ("auto", "characters", "subwords"):
        yield "stop_words", _("it needs tokens=jieba, pkuseg, words or spaces")
    if not model.attends:
        yield "query", _("it needs dot, general or additive attention")
    if not model.coverage:
        yield "coverage_loss", _("it needs coverage=true")
    if not model.vectors:
        yield "freeze_vectors", _("it needs vectors, from a file or word2vec")
    if training.forcing_schedule == "constant":
        yield "final_forcing", _("it needs a forcing_schedule")
    if not training.carry_state:
        yield "window", _("it needs carry_state=true")
    if not settings.decoding.temperature:
        yield "top_k top_p", _("it needs a temperature above 0")
    if model.recurrent:
        yield "heads feedforward", _("it is for layer=transformer")
    else:
        yield (
            _RECURRENT_ONLY,
            _("it is for recurrent layers, and a Transformer's width is `embedding`"),
        )
    if model.family.has_fixed_vocabulary:
        yield _FIXED_BY_PRETRAINED, _("a pretrained encoder-decoder has its own tokens and network")
    if not model.family.has_encoder_ids:
        yield "pretrained_layers frozen_layers pretrained_rate", _("it needs a pretrained encoder")
    if model.family.is_pretrained:
        yield "subwords", _("a pretrained model has its own tokens")
    if not settings.task.is_seq2seq:
        yield _NEED_A_SOURCE, _("a language model has no source")
    else:
        yield "marks carry_state window", _("it is for --task lm")


def _conflicts(settings: Settings) -> Iterator[str]:
    model, training = settings.model, settings.training
    budget = training.time or training.epochs or training.steps
    if not (budget or training.patience):
        yield _("With patience 0, training never ends. Give --time, --epochs or --steps.")
    if training.forcing_schedule != "constant" and not budget:
        yield _("A forcing_schedule runs over the budget. Give --time, --epochs or --steps.")
    if training.final_forcing > training.teacher_forcing:
        yield _("Teacher forcing can only decay, and final_forcing is above teacher_forcing.")
    if not model.pretrained and "pretrained" in (model.layer, settings.text.tokens):
        yield _("This is for a pretrained model. Name one with --pretrained.")
    if model.pretrained and settings.text.tokens not in ("auto", "pretrained"):
        yield _("A pretrained model has its own tokens. Leave the setting tokens out.")
    if model.pretrained and not settings.task.is_seq2seq:
        yield _("--pretrained is for summarizing and translating, and not for --task lm.")
    if model.word_tags and (settings.text.tokens != "characters" or model.pretrained):
        yield _("word_tags are for Chinese characters. Set tokens=characters, or word_tags=false.")
    if not model.recurrent and model.embedding % model.heads:
        yield _(
            "{heads} heads cannot share an embedding of {embedding} equally.",
            heads=model.heads,
            embedding=model.embedding,
        )
    if not settings.task.is_seq2seq:
        if {model.attention, model.feed} != {"none"} or model.copying or model.match_cues:
            yield _(
                "This preset attends to a source, and a language model has none. Choose another."
            )
        if training.carry_state and not model.recurrent:
            yield _("A Transformer has no state to carry across lines. Set carry_state=false.")
        return
    if training.carry_state or not settings.text.marks:
        yield _("This preset is a language model. Choose another, or --task lm.")
    if not settings.text.shared_vocabulary and (model.copying or model.tie == "all"):
        yield _("With a vocabulary for each side, ids differ. Set copying=false, and tie=output.")
    for key in ("copying", "coverage", "match_cues"):
        if getattr(model, key) and not model.attends:
            if model.recurrent:
                yield _(
                    "{key} works through attention. Set attention=dot, general or additive, "
                    "or {key}=false.",
                    key=key,
                )
            else:
                yield _("{key} works through attention. Set copying=true, or {key}=false.", key=key)
    if model.recurrent:
        yield from _recurrent_conflicts(model)


def _recurrent_conflicts(model: ModelSettings) -> Iterator[str]:
    if model.attention == "none" and model.feed != "none":
        yield _("With no attention there is nothing to feed. Set feed=none, or an attention.")
    if model.attention == "none" and model.first_state == "zeros":
        yield _("With no attention and a first state of zeros, the decoder never sees the source.")
    if model.attention == "context" and model.feed == "none":
        yield _("A fixed context reaches the decoder through its input. Set feed=concat or add.")
    if model.attention == "dot" and model.encoded_size != model.decoder:
        yield _(
            "A dot product needs equal sizes, but the encoder gives {encoder} units and the "
            "decoder has {decoder}. Set attention=general.",
            encoder=model.encoded_size,
            decoder=model.decoder,
        )
    if model.first_state == "final" and model.encoded_size != model.decoder:
        yield _(
            "The final state cannot start the decoder: the encoder gives {encoder} units and "
            "the decoder has {decoder}. Set first_state=mean.",
            encoder=model.encoded_size,
            decoder=model.decoder,
        )
    if model.first_state == "final" and model.decoder_layers > model.encoder_layers:
        yield _(
            "The encoder has too few layers to start each of the decoder's. Set first_state=mean."
        )
