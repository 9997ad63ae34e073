"""The first layers of an encoder such as BERT, as a source of token vectors."""

import copy
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from zhaiyao.config.settings import ModelSettings
from zhaiyao.models.encoded import padding_of
from zhaiyao.models.precision import fast_precision, quick_in_bf16
from zhaiyao.text.tokenization.pretrained import Pretrained, fetch_model, transformers

_MOST_REMEMBERED = 2**30  # numbers, of two bytes each


class _Memo:
    """What the frozen layers gave for each row during training. Copies of a network share it."""

    def __init__(self) -> None:
        self.frozen: nn.Module | None = None  # in the precision that is quickest
        self.rows: dict[bytes, Tensor] = {}
        self.size = 0

    def __deepcopy__(self, copied: object) -> Self:
        return self

    def clear(self) -> None:
        self.frozen, self.rows, self.size = None, {}, 0


class PretrainedEncoder(nn.Module):
    """Its embeddings and lower layers are frozen, so training runs them once for each row."""

    def __init__(self, settings: ModelSettings, pretrained: Pretrained) -> None:
        super().__init__()
        self._pretrained, self._memo = pretrained, _Memo()
        dropouts = dict.fromkeys(
            ["hidden_dropout_prob", "attention_probs_dropout_prob", "dropout", "attention_dropout"],
            0.0,
        )
        self._config = config = pretrained.library_config(**dropouts)
        config.num_hidden_layers = min(settings.pretrained_layers, config.num_hidden_layers)
        self._frozen_layers = settings.frozen_layers
        self._take(transformers().AutoModel.from_config(config, dtype=torch.float32))
        self._marks = pretrained.tokenizer.cls_token_id, pretrained.tokenizer.sep_token_id
        self.output = nn.Sequential(
            nn.LayerNorm(config.hidden_size),
            nn.Dropout(settings.dropout_at("embeddings")),
            nn.Linear(config.hidden_size, settings.embedding),
        )

    def fetch(self, name: str) -> None:
        """Put in the pretrained weights."""
        self._take(fetch_model("AutoModel", name, config=self._config, dtype=torch.float32))

    def train(self, mode: bool = True) -> Self:
        if self.training and not mode:
            self._memo.clear()
        return super().train(mode)

    def forward(self, pieces: Tensor, real: Tensor) -> Tensor:
        """Return vectors [B, S, E] for its own ids [B, S]. A row's last place is for its end."""
        lengths = real.sum(1).tolist()
        rows = [self._lower(row[: size - 1]) for row, size in zip(pieces, lengths, strict=True)]
        states = pad_sequence(rows, batch_first=True).float()
        states = nn.functional.pad(states, (0, 0, 0, real.shape[1] + 1 - states.shape[1]))
        mask = padding_of(nn.functional.pad(real, (1, 0), value=True), states)[:, None, None]
        with fast_precision(states.device, self.training):
            for layer in self.pretrained:
                states = layer(states, mask)
        vectors: Tensor = self.output(states[:, 1:].float())
        return vectors

    def _take(self, model: Any) -> None:
        holder = model.transformer if hasattr(model, "transformer") else model.encoder
        self.pretrained, holder.layer = (
            holder.layer[self._frozen_layers :],
            holder.layer[: self._frozen_layers],
        )
        model.pooler = None
        self.frozen = model.requires_grad_(False)

    @torch.no_grad()
    def _lower(self, row: Tensor) -> Tensor:
        """Run the frozen layers on one row, with its two marks. A long row is read in windows."""
        memo, key = self._memo, row.cpu().numpy().tobytes()
        if self.training and memo.frozen is None:
            quick = quick_in_bf16(row.device)
            memo.frozen = copy.deepcopy(self.frozen).bfloat16() if quick else self.frozen
        if key in memo.rows:
            return memo.rows[key].to(row.device)
        first, last = row.new_tensor(self._marks).split(1)
        model = memo.frozen or self.frozen
        windows = row.tensor_split(len(row) // self._pretrained.positions + 1)
        read = [model(torch.cat([first, part, last])[None])[0][0] for part in windows]
        states = torch.cat([read[0][:1], *(part[1:-1] for part in read), read[-1][-1:]])
        if memo.frozen is not None:
            states = states.half()
            if memo.size + states.numel() <= _MOST_REMEMBERED:
                memo.rows[key], memo.size = states.cpu(), memo.size + states.numel()
        return states
