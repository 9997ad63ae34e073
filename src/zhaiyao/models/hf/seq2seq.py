"""A Hugging Face encoder-decoder such as T5 or BART, adapted to `contract.Network`."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from zhaiyao.config.settings import Settings
from zhaiyao.contract import BOS, PAD, Batch, Loss, Step, map_arrays
from zhaiyao.models.devices import cpu_autocast, to_device
from zhaiyao.text.tokenization.pretrained import (
    DECODER_PROMPT,
    Pretrained,
    fetch_model,
    transformers,
)

KeyValues: TypeAlias = tuple[tuple[Tensor, Tensor], ...]
"""Each decoder layer's attention keys and values."""

_ATTENTION_NAME = "zhaiyao"  # under which `_beam_attention` is registered with transformers


class Memory(NamedTuple):
    mask: Tensor  # [B, S], True at real tokens
    cross_attention: KeyValues  # [B, heads, S, H]


class PretrainedSeq2Seq(nn.Module):
    """Implements `contract.Network`. Its weights are the pretrained ones if `fetch`, else random.

    Its state is the self-attention cache: `KeyValues` of shape [B, K, heads, T, H].
    """

    _hf_ids: Tensor  # [V], the pretrained tokenizer's id for each of this package's ids

    embeddings = ()  # none that word vectors could initialize

    def __init__(self, settings: Settings, pretrained: Pretrained, fetch: bool) -> None:
        super().__init__()
        self._smoothing = settings.model.label_smoothing
        self.model = _build(settings, pretrained, fetch)
        for module in self.model.modules():  # loading makes fixed position embeddings trainable
            if "Sinusoidal" in type(module).__name__:
                module.requires_grad_(False)
        tokenizer = pretrained.tokenizer
        *leading_ids, eos = tokenizer("")["input_ids"]  # the special tokens around every text
        if fetch:
            pretrained.config[DECODER_PROMPT] = _decoder_prompt(self.model, leading_ids)
        *self._decoder_prefix, bos = pretrained.config[DECODER_PROMPT]
        tasks = pretrained.config.get("task_specific_params") or {}
        prefix = tasks.get("summarization", {}).get("prefix", "") if settings.task.condenses else ""
        self._source_prefix = (
            leading_ids + tokenizer(prefix.strip(), add_special_tokens=False)["input_ids"]
        )
        ids = [tokenizer.pad_token_id, tokenizer.unk_token_id, bos, eos, *pretrained.ids.values()]
        self.register_buffer("_hf_ids", torch.tensor(ids), persistent=False)
        self.register_state_dict_post_hook(_drop_aliases)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_pre_hook(_add_aliases)  # type: ignore[no-untyped-call]

    def loss(self, batch: Batch, state: None = None, teacher_forcing: float = 1) -> Loss:
        device = self._hf_ids.device
        sources, inputs, targets = (to_device(ids, device) for ids in batch[:3])
        with cpu_autocast(device, enabled=self.training):
            logits = self.model(**self._model_inputs(sources, inputs), use_cache=False).logits
        mask = targets != PAD
        total = cross_entropy(
            logits[:, len(self._decoder_prefix) :][mask].float(),
            self._hf_ids[targets[mask]],
            reduction="sum",
            label_smoothing=self._smoothing if self.training else 0.0,
        )
        return Loss(total, tokens=int(mask.sum()), correct=mask.new_zeros(()), state=None)

    def start(self, sources: Tensor) -> tuple[Memory, KeyValues]:
        inputs = self._model_inputs(sources, sources.new_full((len(sources), 1), BOS))
        cache = self.model(**inputs, use_cache=True).cache
        # The state keeps the decoder's prefix but not BOS, which the first step reads again.
        state = map_arrays(lambda x: x[:, None, :, :-1], _from_cache(cache.self_attention_cache))
        return Memory(inputs["attention_mask"], _from_cache(cache.cross_attention_cache)), state

    def step(self, memory: Memory, state: KeyValues, tokens: Tensor) -> Step:
        mask = memory.mask.repeat_interleave(tokens.shape[1], 0)
        # Once their keys and values are cached, only the shape of the encoder's outputs is read.
        encoded = torch.zeros((), device=mask.device).expand(*mask.shape, self.model.config.d_model)
        output = self.model(
            encoder_outputs=(encoded,),
            attention_mask=mask,
            decoder_input_ids=self._hf_ids[tokens].view(-1, 1),
            cache=transformers().EncoderDecoderCache(
                _to_cache(map_arrays(lambda x: x.flatten(0, 1), state)),
                _to_cache(memory.cross_attention),
            ),
            use_cache=True,
        )
        probs = output.logits[:, 0].softmax(-1).index_select(1, self._hf_ids)
        state = map_arrays(
            lambda x: x.unflatten(0, tokens.shape), _from_cache(output.cache.self_attention_cache)
        )
        return Step(probs.unflatten(0, tokens.shape), state, attention=None, copy_share=None)

    def _model_inputs(self, sources: Tensor, inputs: Tensor) -> dict[str, Tensor]:
        """Return the model's keyword arguments for sources [B, S] and decoder inputs [B, T]."""

        def prefixed(prefix: list[int], ids: Tensor) -> Tensor:
            return torch.cat([ids.new_tensor(prefix).expand(len(ids), -1), self._hf_ids[ids]], 1)

        return {
            "input_ids": prefixed(self._source_prefix, sources),
            "attention_mask": nn.functional.pad(
                sources != PAD, (len(self._source_prefix), 0), value=True
            ),
            "decoder_input_ids": prefixed(self._decoder_prefix, inputs),
        }


def _build(settings: Settings, pretrained: Pretrained, fetch: bool) -> Any:
    """Return the Hugging Face model. With `fetch`, also record whether its head is untied."""
    hf, dropout = transformers(), settings.model.dropout
    hf.AttentionInterface.register(_ATTENTION_NAME, _beam_attention)
    hf.AttentionMaskInterface.register(_ATTENTION_NAME, hf.AttentionMaskInterface()["sdpa"])
    config = pretrained.library_config(
        dropout=dropout, dropout_rate=dropout, attention_dropout=0.0, activation_dropout=0.0
    )
    options = {"attn_implementation": _ATTENTION_NAME, "dtype": torch.float32}
    if fetch:
        model = fetch_model(
            "AutoModelForSeq2SeqLM", str(settings.model.pretrained), config=config, **options
        )
        # The model's own config does not always say so.
        pretrained.config["own_head"] = (
            model.lm_head.weight is not model.get_input_embeddings().weight
        )
    else:
        model = hf.AutoModelForSeq2SeqLM.from_config(config, **options)
        if pretrained.config["own_head"]:
            model.lm_head.weight = nn.Parameter(torch.empty_like(model.lm_head.weight))
    return model


def _decoder_prompt(model: Any, leading_ids: list[int]) -> list[int]:
    """Return the ids that the decoder reads before the text, as in transformers' `generate`.

    BART's texts open with a special token (`leading_ids`). It follows the decoder's start token,
    unless it is that token.
    """
    generation, config = model.generation_config, model.config
    choices = (
        generation.decoder_start_token_id,
        getattr(config, "decoder_start_token_id", None),
        generation.bos_token_id,
        config.pad_token_id,
    )
    start = next(token for token in choices if token is not None)
    if generation.forced_bos_token_id is not None:
        return [start, generation.forced_bos_token_id]
    return [start, *(token for token in leading_ids if token != start)]


def _beam_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    **options: Any,
) -> tuple[Tensor, None]:
    """As transformers' "sdpa" attention, but a row's beams share one copy of its source.

    If keys are [B, heads, S, H] and queries [B * K, heads, 1, H], the K beams attend as if they
    were K positions of one sequence.
    """
    sdpa, beams = transformers().AttentionInterface()["sdpa"], len(query) // len(key)
    if beams > 1:
        query = query[:, :, 0].unflatten(0, (-1, beams)).transpose(1, 2)
        mask = None if mask is None else mask[::beams]
        options["is_causal"] = False
    output, _ = sdpa(module, query, key, value, mask, **options)
    return output.flatten(0, 1)[:, None] if beams > 1 else output, None


def _from_cache(cache: Any) -> KeyValues:
    return tuple((layer.keys, layer.values) for layer in cache.layers if layer.is_initialized)


def _to_cache(layers: KeyValues) -> Any:
    """Return a `DynamicCache` of these tensors, without the copy that its constructor makes."""
    cache = transformers().DynamicCache(map_arrays(lambda x: x[:, :, :0], layers))
    for layer, (keys, values) in zip(cache.layers, layers, strict=True):
        layer.keys, layer.values = keys, values
    return cache


def _aliases(network: nn.Module) -> Iterator[tuple[str, str]]:
    """Yield (alias, first name) for each tied weight. It is saved only under its first name."""
    first_names: dict[Tensor, str] = {}
    for name, weight in network.named_parameters(remove_duplicate=False):
        if first_names.setdefault(weight, name) != name:
            yield name, first_names[weight]


def _drop_aliases(network: nn.Module, weights: dict[str, Tensor], *_: object) -> None:
    for alias, _name in _aliases(network):
        del weights[alias]


def _add_aliases(network: nn.Module, weights: dict[str, Tensor], *_: object) -> None:
    weights.update({alias: weights[name] for alias, name in _aliases(network) if name in weights})
