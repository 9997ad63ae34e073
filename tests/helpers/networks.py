"""Tiny networks of every preset, and a batch for them."""

import numpy as np
import torch
from torch import nn

from tests.helpers import settings_of
from zhaiyao.config.resolving import preset_names
from zhaiyao.config.settings import TrainingSettings
from zhaiyao.contract import BOS, EOS, PAD, UNK, Batch
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.models.network import Seq2Seq
from zhaiyao.training.gradients import GradientAccumulator

SIZE, WRITABLE = 12, 9  # 9 to 11 can only be copied, and 12 upward extend the vocabulary
SOURCES = np.array([[4, 5, 6, 12, 10, 4, 5, 6, EOS], [7, 12, 13, EOS] + [PAD] * 5])
COPIED = np.array([[4, 5, 6, 12, 8, 10, 4, 5, EOS], [13, 8, UNK, EOS] + [PAD] * 5])
GENERATED = np.where(COPIED < WRITABLE, COPIED, UNK)

# test_pretrained.py has the same properties for the presets that need a pretrained model.
PRESETS = [name for name in preset_names() if "pretrained" not in name]
VARIANTS = {name: (name, {}) for name in PRESETS} | {
    "transformer-copying": ("transformer", {"copying": True}),
    "transformer-lm": ("transformer", {"task": "lm"}),
    "input-feeding": ("pointer", {"feed": "concat", "tie": "none", "decoder_layers": 2}),
    "coverage": ("additive-gru", {"copying": True, "coverage": True}),
}


def shrunk(settings):
    model = settings.model
    sizes = {"embedding": 8, "encoder": 3 if model.bidirectional else 6, "decoder": 6}
    return settings.changed(model=model.changed(feedforward=5, **sizes))


def build(settings):
    torch.manual_seed(0)
    network = Seq2Seq(shrunk(settings), SIZE, SIZE, WRITABLE).eval()
    for weight in network.parameters():  # so that no part is too faint to matter
        nn.init.normal_(weight, std=0.5)
    return network


def batch_for(network, rows=slice(None)):
    targets = (COPIED if hasattr(network.decoder, "gate") else GENERATED)[rows]
    return Batch(SOURCES[rows], np.insert(targets[:, :-1], 0, BOS, axis=1), targets)


DETERMINISTIC = {"dropout": 0, "token_dropout": 0, "sampled_softmax": 0}


def network_of(variant, **changes):
    preset, options = VARIANTS[variant]
    return build(settings_of(preset, overrides=options | changes)).train()


def gradients(network, batches, **settings):
    loss, _ = GradientAccumulator(network, TrainingSettings(**settings), ProcessGroup()).backward(
        batches, 1
    )
    return loss, torch.cat([w.grad.flatten() for w in network.parameters() if w.grad is not None])


def same_gradients(ours, plain, inputs):
    seed = torch.randn_like(plain)
    torch.testing.assert_close(*(torch.autograd.grad(each, inputs, seed) for each in (ours, plain)))
