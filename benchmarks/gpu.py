"""Train the reference model on a GPU: in fp32, in bf16, and as a plain eager PyTorch loop.

The rows are synthetic. Each rate is that of the second half of the steps.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from corpus import pairs
from processes import Finding, report
from torch import nn
from torch.nn.utils import rnn

import zhaiyao
from zhaiyao.results import TrainingProgress

TARGET = 3
REFERENCE = Path(__file__).with_name("reference.toml")


class Plain(nn.Module):
    """reference.toml as a tutorial would write it."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.source, self.target = nn.Embedding(size, 128), nn.Embedding(size, 128)
        self.encoder = nn.LSTM(128, 128, batch_first=True, bidirectional=True)
        self.decoder = nn.LSTMCell(128 + 256, 256)
        self.query, self.combine = nn.Linear(256, 256), nn.Linear(512, 256)
        self.dropout, self.output = nn.Dropout(0.2), nn.Linear(256, size)

    def forward(self, sources: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        lengths = (sources != 0).sum(1).cpu()
        packed = rnn.pack_padded_sequence(self.source(sources), lengths, True, False)
        states, finals = self.encoder(packed)
        states = rnn.pad_packed_sequence(states, batch_first=True)[0]
        state = tuple(final.transpose(0, 1).flatten(1) for final in finals)
        fed, features, padding = torch.zeros_like(state[0]), [], sources == 0
        for embedded in self.target(targets[:, :-1]).unbind(1):
            state = self.decoder(torch.cat([embedded, fed], 1), state)
            scores = (states @ self.query(state[0])[..., None])[..., 0].masked_fill(padding, -1e9)
            context = (scores.softmax(1)[:, None] @ states)[:, 0]
            fed = self.dropout(self.combine(torch.cat([state[0], context], 1)).tanh())
            features.append(fed)
        logits = self.output(torch.stack(features, 1)).flatten(0, 1)
        return nn.functional.cross_entropy(logits, targets[:, 1:].flatten(), ignore_index=0)


def now(device: str) -> float:
    torch.get_device_module(device).synchronize()
    return time.perf_counter()


def ours(rows: list[list[str]], device: str, batch: int, steps: int, precision: str):
    """Return the seconds, and the model."""
    times = {}

    def note(event: object) -> None:
        if isinstance(event, TrainingProgress) and event.step in (steps // 2, steps):
            times[event.step] = now(device)

    settings = {"tokens": "characters", "precision": precision, "batch_tokens": 10**6}
    settings |= {"training.batch_size": batch, "patience": 0}
    options = {"preset": "pointer", "config": REFERENCE, "settings": settings, "steps": steps}
    model = zhaiyao.train(rows, valid=rows[:2], device=device, on_progress=note, **options)
    return times[steps] - times[steps // 2], model


def plain(rows: list[list[str]], device: str, batch: int, steps: int, model) -> float:
    """On the model's own ids, in batches of like length."""
    codec, network = model.codec, Plain(len(model.codec.vocabulary)).to(device)
    sources = [codec.source(source) for source, _ in rows]
    ids = [(s.ids, codec.target(row[1], s)) for s, row in zip(sources, rows, strict=True)]
    ids.sort(key=lambda pair: (len(pair[0]), len(pair[1])))
    optimizer, times = torch.optim.Adam(network.parameters(), 0.003), {}
    for step, start in enumerate(torch.randperm(steps).tolist(), 1):
        sides = zip(*ids[start * batch : (start + 1) * batch], strict=True)
        padded = (rnn.pad_sequence(list(map(torch.from_numpy, side)), True) for side in sides)
        loss = network(*(side.to(device) for side in padded))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        loss.item()
        times[step] = time.perf_counter()
    return times[steps] - times[steps // 2]


def findings(device: str, batch: int, steps: int, precisions: list[str]) -> Iterator[Finding]:
    rows, timed = list(pairs(batch * steps)), batch * (steps - steps // 2)
    for precision in precisions:
        seconds, model = ours(rows, device, batch, steps, precision)
        theirs = plain(rows, device, batch, steps, model)
        rates = f"{timed / seconds:,.0f} rows/s against {timed / theirs:,.0f}"
        yield Finding(
            f"{precision}: {rates}, {theirs / seconds:.2f} times", theirs >= TARGET * seconds
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--precision", nargs="+", default=["fp32", "bf16"])
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        sys.exit("There is no CUDA device. --device cpu tries the benchmark itself.")
    return report(findings(options.device, options.batch, options.steps, options.precision))


if __name__ == "__main__":
    sys.exit(main())
