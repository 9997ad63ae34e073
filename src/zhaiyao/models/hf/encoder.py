"""The first layers of a pretrained encoder such as BERT (Devlin et al. 2019), as token features."""

import copy
from typing import Any, Self, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from zhaiyao.config.settings import ModelSettings
from zhaiyao.models.devices import cpu_autocast, is_bf16_cpu
from zhaiyao.models.encoded import additive_mask
from zhaiyao.text.tokenization.pretrained import Pretrained, fetch_model, transformers

_MAX_CACHED_ELEMENTS = 2**30  # of two bytes each


class _FrozenCache:
    """The frozen layers' output for each row seen in training. Copies of a network share it."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.model: nn.Module | None = None  # the frozen layers, in the fastest precision
        self.outputs: dict[bytes, Tensor] = {}  # by the bytes of a row's ids
        self.num_elements = 0

    def __deepcopy__(self, memo: object) -> Self:
        return self


class PretrainedEncoder(nn.Module):
    """A truncated Hugging Face encoder, whose output is projected to the embedding size.

    Attributes:
        frozen: its embeddings and lower layers. Training runs them once per row, and caches that.
        pretrained: its upper layers, which are fine-tuned.
    """

    def __init__(self, settings: ModelSettings, pretrained: Pretrained) -> None:
        super().__init__()
        self._pretrained, self._cache = pretrained, _FrozenCache()
        self._config = config = pretrained.library_config(
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
            dropout=0.0,
            attention_dropout=0.0,
        )
        config.num_hidden_layers = min(settings.pretrained_layers, config.num_hidden_layers)
        self._num_frozen = settings.frozen_layers
        self._split_layers(transformers().AutoModel.from_config(config, dtype=torch.float32))
        self._cls_and_sep = pretrained.tokenizer.cls_token_id, pretrained.tokenizer.sep_token_id
        self.output = nn.Sequential(
            nn.LayerNorm(config.hidden_size),
            nn.Dropout(settings.dropout_at("embeddings")),
            nn.Linear(config.hidden_size, settings.embedding),
        )

    def fetch(self, name: str) -> None:
        """Load the pretrained weights of the Hugging Face model with this name or folder."""
        self._split_layers(fetch_model("AutoModel", name, config=self._config, dtype=torch.float32))

    def train(self, mode: bool = True) -> Self:
        if self.training and not mode:
            self._cache.clear()
        return super().train(mode)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Return vectors [B, S, E] for ids [B, S] of the pretrained vocabulary.

        The mask [B, S] is True at real tokens. The last of them is EOS, which gets [SEP]'s vector.
        """
        lengths = mask.sum(1).tolist()
        rows = [self._run_frozen(row[: size - 1]) for row, size in zip(ids, lengths, strict=True)]
        states = pad_sequence(rows, batch_first=True).float()
        states = nn.functional.pad(states, (0, 0, 0, mask.shape[1] + 1 - states.shape[1]))
        padding = additive_mask(nn.functional.pad(mask, (1, 0), value=True), states)[:, None, None]
        with cpu_autocast(states.device, enabled=self.training):
            for layer in self.pretrained:
                states = layer(states, padding)
        return cast(Tensor, self.output(states[:, 1:].float()))  # without [CLS]

    def _split_layers(self, model: Any) -> None:
        """Divide a Hugging Face model into `self.frozen` and `self.pretrained`."""
        stack = model.transformer if hasattr(model, "transformer") else model.encoder
        self.pretrained = stack.layer[self._num_frozen :]
        stack.layer = stack.layer[: self._num_frozen]
        model.pooler = None
        self.frozen = model.requires_grad_(False)

    @torch.no_grad()
    def _run_frozen(self, row: Tensor) -> Tensor:
        """Return the frozen layers' output [S + 2, H] for [CLS], one row's ids [S] and [SEP].

        A row that is longer than the model's positions is encoded in separate windows.
        """
        cache, key = self._cache, row.cpu().numpy().tobytes()
        if self.training and cache.model is None:
            cache.model = (
                copy.deepcopy(self.frozen).bfloat16() if is_bf16_cpu(row.device) else self.frozen
            )
        if key in cache.outputs:
            return cache.outputs[key].to(row.device)
        cls, sep = row.new_tensor(self._cls_and_sep).split(1)
        model = cache.model or self.frozen
        windows = row.tensor_split(len(row) // self._pretrained.max_positions + 1)
        outputs = [model(torch.cat([cls, window, sep])[None])[0][0] for window in windows]
        states = torch.cat([outputs[0][:1], *(out[1:-1] for out in outputs), outputs[-1][-1:]])
        if cache.model is not None:
            states = states.half()
            if cache.num_elements + states.numel() <= _MAX_CACHED_ELEMENTS:
                cache.outputs[key] = states.cpu()
                cache.num_elements += states.numel()
        return states
