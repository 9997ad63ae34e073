"""From prepared data to a trained model: the network is built, started, fitted and judged."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor

from zhaiyao.contract import Network
from zhaiyao.data.pairs import Pair
from zhaiyao.data.preparation import Prepared
from zhaiyao.evaluation import assess, assess_language_model
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.network import Seq2Seq
from zhaiyao.predictors.neural import Model
from zhaiyao.results import Evaluation, OnProgress
from zhaiyao.training.loop import fit


def train_model(
    name: str,
    prepared: Prepared,
    valid_pairs: list[Pair],
    seen: int,
    device: torch.device,
    on_progress: OnProgress,
) -> tuple[Model, Mapping[str, Tensor]]:
    """Return the model and its weights. `seen` of the validation rows are training rows too."""
    codec, settings = prepared.codec, prepared.codec.settings
    # A model that writes only lowercase is not marked down for that while it trains.
    scorer = Scorer.of(None, settings.task, lowercase=settings.text.lowercase)

    def as_model(network: Network) -> Model:
        return Model(name, TorchBackend(network, device), codec)

    def judge(network: Network) -> tuple[float, Evaluation]:
        model = as_model(network)
        if settings.task == "lm":
            scores = assess_language_model(model, prepared.valid, len(valid_pairs), seen)
            return math.log(scores.values["perplexity"]), scores
        total, tokens, _ = model.backend.measure(prepared.valid.batches())
        found = model.search(prepared.valid_sources, model.settings_for(1, {}))
        return total / tokens, assess(model, found, valid_pairs, scorer, seen)

    torch.manual_seed(settings.training.seed)
    network = Seq2Seq(settings, *codec.sizes).to(device)
    frozen: dict[Tensor, Tensor] = {}
    for embedding, start in zip(network.embeddings, prepared.vectors, strict=False):
        ids, vectors = (torch.from_numpy(part).to(device) for part in start)
        embedding.start_from(ids, vectors)
        if settings.model.freeze_vectors:
            frozen[embedding.tokens] = ids

    model = as_model(network)
    model.training = fit(network, prepared.train, judge, settings.training, on_progress, frozen)
    return model, network.state_dict()
