"""A Hugging Face model as it is, to compare with."""

from zhaiyao.config.resolving import Layer, apply_layers
from zhaiyao.config.settings import Settings
from zhaiyao.config.tasks import Task
from zhaiyao.data.codec import Codec, TextTokenizer
from zhaiyao.data.fitting import own_vocabulary
from zhaiyao.errors import InputError
from zhaiyao.inference.neural import Model
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.building import build_network
from zhaiyao.models.devices import choose_device
from zhaiyao.store.model_folder import ModelRecord
from zhaiyao.text.tokenization.cleaning import Cleaner
from zhaiyao.text.tokenization.pretrained import Pretrained
from zhaiyao.text.tokenization.pretrained_tokens import OwnTokens

_LONGEST_OUTPUT = 200


def load_from_hub(source: str, device_name: str) -> Model:
    """Open an encoder-decoder by its hub name or folder. A Marian model translates."""
    name, device, pretrained = f"hf:{source}", choose_device(device_name), Pretrained.open(source)
    if not pretrained.is_encoder_decoder:
        raise InputError(f"{source} only reads text. Train a decoder on it with --pretrained.")
    task = Task.TRANSLATE if pretrained.config["model_type"] == "marian" else Task.SUMMARIZE
    longest = min(pretrained.positions, _LONGEST_OUTPUT if task.condenses else 2 * _LONGEST_OUTPUT)
    values = {
        "task": task,
        "text": {
            "tokens": "pretrained",
            "max_source": pretrained.positions,
            "max_target": longest,
            "cut": "passages" if task.condenses else "end",
        },
        "model": {"layer": "pretrained", "pretrained": source},
        "decoding": {
            "beam": 4,
            "batch_size": 16,
            "max_length": longest,
            "no_repeat_ngram": 6 if task.condenses else 0,
        },
    }
    settings = apply_layers(Settings(), Layer("pretrained model", values))
    vocabulary = own_vocabulary(pretrained)
    codec = Codec(TextTokenizer(Cleaner(), OwnTokens(pretrained)), vocabulary, vocabulary, settings)
    network = build_network(codec, fetch=True).to(device).eval()
    return Model(name, TorchBackend(network, device), ModelRecord(codec), identity=name)
