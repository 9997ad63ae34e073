"""An encoder-decoder such as T5 or BART behind our contract, so our trainer and search drive it."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from zhaiyao.config.settings import Settings
from zhaiyao.contract import BOS, PAD, Batch, Loss, Step
from zhaiyao.models.devices import upload
from zhaiyao.models.precision import fast_precision
from zhaiyao.text.tokenization.pretrained import (
    DECODER_PROMPT,
    Pretrained,
    fetch_model,
    transformers,
)

Layers: TypeAlias = tuple[tuple[Tensor, Tensor], ...]
"""Each decoder layer's keys and values."""

_ATTENTION = "zhaiyao"


class Memory(NamedTuple):
    real: Tensor  # [B, S]
    layers: Layers  # [B, heads, S, H]


class PretrainedSeq2Seq(nn.Module):
    """Fulfils `contract.Network`. With `fetch`, its weights are the pretrained ones.

    Its state is `Layers` [B, K, heads, T, H].
    """

    _own_ids: Tensor

    embeddings = ()  # none that word vectors could initialise

    def __init__(self, settings: Settings, pretrained: Pretrained, fetch: bool) -> None:
        super().__init__()
        self._smoothing, self._pretrained = settings.model.label_smoothing, pretrained
        self.model = _build(settings, pretrained, fetch)
        for part in self.model.modules():  # loading forgets that fixed positions are not learnt
            if "Sinusoidal" in type(part).__name__:
                part.requires_grad_(False)
        tokenizer = pretrained.tokenizer
        marks = tokenizer("")["input_ids"]
        opening_marks, end = marks[:-1], marks[-1]
        if fetch:
            pretrained.config[DECODER_PROMPT] = _decoder_prompt(self.model, opening_marks)
        first: list[int] = pretrained.config[DECODER_PROMPT]
        self._before, start = first[:-1], first[-1]
        jobs = pretrained.config.get("task_specific_params") or {}
        prefix = jobs.get("summarization", {}).get("prefix", "") * (settings.task.condenses)
        self._prefix = (
            opening_marks + tokenizer(prefix.strip(), add_special_tokens=False)["input_ids"]
        )
        ids = [tokenizer.pad_token_id, tokenizer.unk_token_id, start, end, *pretrained.ids.values()]
        self.register_buffer("_own_ids", torch.tensor(ids), persistent=False)
        self.register_state_dict_post_hook(_drop_aliases)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_pre_hook(_add_aliases)  # type: ignore[no-untyped-call]

    def loss(self, batch: Batch, state: None = None, teacher_forcing: float = 1) -> Loss:
        device = self._own_ids.device
        sources, inputs, targets = (upload(ids, device) for ids in batch[:3])
        with fast_precision(device, self.training):
            logits = self.model(**self._given(sources, inputs), use_cache=False).logits
        counted = targets != PAD
        total = cross_entropy(
            logits[:, len(self._before) :][counted].float(),
            self._own_ids[targets[counted]],
            reduction="sum",
            label_smoothing=self._smoothing * self.training,
        )
        return Loss(total, int(counted.sum()), counted.new_zeros(()), None)

    def start(self, sources: Tensor) -> tuple[Memory, Layers]:
        given = self._given(sources, sources.new_full((len(sources), 1), BOS))
        cache = self.model(**given, use_cache=True).cache
        own = _layers(cache.self_attention_cache)
        state = tuple((keys[:, None, :, :-1], values[:, None, :, :-1]) for keys, values in own)
        return Memory(given["attention_mask"], _layers(cache.cross_attention_cache)), state

    def step(self, memory: Memory, state: Layers, tokens: Tensor) -> Step:
        own = tuple((keys.flatten(0, 1), values.flatten(0, 1)) for keys, values in state)
        real = memory.real.repeat_interleave(tokens.shape[1], 0)
        # Only the shape of the encoder's outputs is looked at, once their keys are cached.
        encoded = torch.zeros((), device=real.device).expand(*real.shape, self.model.config.d_model)
        found = self.model(
            encoder_outputs=(encoded,),
            attention_mask=real,
            decoder_input_ids=self._own_ids[tokens].view(-1, 1),
            cache=transformers().EncoderDecoderCache(_cache(own), _cache(memory.layers)),
            use_cache=True,
        )
        probs = found.logits[:, 0].softmax(-1).index_select(1, self._own_ids)
        after = tuple(
            (keys.unflatten(0, tokens.shape), values.unflatten(0, tokens.shape))
            for keys, values in _layers(found.cache.self_attention_cache)
        )
        return Step(probs.unflatten(0, tokens.shape), after, None, None)

    def _given(self, sources: Tensor, inputs: Tensor) -> dict[str, Tensor]:
        def after(first: list[int], ids: Tensor) -> Tensor:
            return torch.cat([ids.new_tensor(first).expand(len(ids), -1), self._own_ids[ids]], 1)

        return {
            "input_ids": after(self._prefix, sources),
            "attention_mask": nn.functional.pad(sources != PAD, (len(self._prefix), 0), value=True),
            "decoder_input_ids": after(self._before, inputs),
        }


def _build(settings: Settings, pretrained: Pretrained, fetch: bool) -> Any:
    library, dropout = transformers(), settings.model.dropout
    library.AttentionInterface.register(_ATTENTION, _attend)
    library.AttentionMaskInterface.register(_ATTENTION, library.AttentionMaskInterface()["sdpa"])
    config = pretrained.library_config(
        dropout=dropout, dropout_rate=dropout, attention_dropout=0.0, activation_dropout=0.0
    )
    options = {"attn_implementation": _ATTENTION, "dtype": torch.float32}
    if fetch:
        name = str(settings.model.pretrained)
        model = fetch_model("AutoModelForSeq2SeqLM", name, config=config, **options)
        # The config does not always say so.
        pretrained.config["own_head"] = (
            model.lm_head.weight is not model.get_input_embeddings().weight
        )
        return model
    model = library.AutoModelForSeq2SeqLM.from_config(config, **options)
    if pretrained.config["own_head"]:
        model.lm_head.weight = nn.Parameter(torch.empty_like(model.lm_head.weight))
    return model


def _decoder_prompt(model: Any, opening_marks: list[int]) -> list[int]:
    """Return what the decoder reads before the text, as it does in the library's `generate`.

    BART's texts open with a mark, which comes after the start token unless it is that token.
    """
    generation, config = model.generation_config, model.config
    starts = (
        generation.decoder_start_token_id,
        getattr(config, "decoder_start_token_id", None),
        generation.bos_token_id,
        config.pad_token_id,
    )
    start = next(token for token in starts if token is not None)
    if generation.forced_bos_token_id is not None:
        return [start, generation.forced_bos_token_id]
    return [start, *(mark for mark in opening_marks if mark != start)]


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    **options: Any,
) -> tuple[Tensor, None]:
    """Let a row's beams attend to one copy of its source, as if they were positions of one text."""
    attend, beams = transformers().AttentionInterface()["sdpa"], len(query) // len(key)
    if beams > 1:
        query = query[:, :, 0].unflatten(0, (-1, beams)).transpose(1, 2)
        mask, options = mask if mask is None else mask[::beams], options | {"is_causal": False}
    output, _ = attend(module, query, key, value, mask, **options)
    return output.flatten(0, 1)[:, None] if beams > 1 else output, None


def _layers(cache: Any) -> Layers:
    return tuple((layer.keys, layer.values) for layer in cache.layers if layer.is_initialized)


def _cache(layers: Layers) -> Any:
    """Return the library's cache of some tensors, without the copy that its own way makes."""
    cache = transformers().DynamicCache(
        [(keys[:, :, :0], values[:, :, :0]) for keys, values in layers]
    )
    for layer, (keys, values) in zip(cache.layers, layers, strict=True):
        layer.keys, layer.values = keys, values
    return cache


def _aliases(network: nn.Module) -> Iterator[tuple[str, str]]:
    """Yield each further name of a tied weight, with its first name. Only that one is saved."""
    first: dict[Tensor, str] = {}
    for name, weight in network.named_parameters(remove_duplicate=False):
        if first.setdefault(weight, name) != name:
            yield name, first[weight]


def _drop_aliases(network: nn.Module, weights: dict[str, Tensor], *_: object) -> None:
    for alias, _name in _aliases(network):
        del weights[alias]


def _add_aliases(network: nn.Module, weights: dict[str, Tensor], *_: object) -> None:
    weights.update({alias: weights[name] for alias, name in _aliases(network) if name in weights})
