"""A Hugging Face model as it is, to compare with."""

from zhaiyao.config import Settings
from zhaiyao.data.codec import Codec, Splitter
from zhaiyao.data.fitting import own_vocabulary
from zhaiyao.errors import InputError
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.devices import choose_device
from zhaiyao.models.weights import build_network
from zhaiyao.predictors.neural import Model
from zhaiyao.text.cleaning import Cleaner
from zhaiyao.text.pretrained import Pretrained
from zhaiyao.text.pretrained_tokens import OwnTokens

_LONGEST_OUTPUT = 200


def load_from_hub(source: str, name: str, device_name: str) -> Model:
    """Open an encoder-decoder by its hub name or folder. A Marian model translates."""
    device, pretrained = choose_device(device_name), Pretrained.open(source)
    if not pretrained.writes:
        raise InputError(f"{source} only reads text. Train a decoder on it with --pretrained.")
    translates = pretrained.config["model_type"] == "marian"
    longest = min(pretrained.positions, 2 * _LONGEST_OUTPUT if translates else _LONGEST_OUTPUT)
    text = {"tokens": "pretrained", "max_source": pretrained.positions, "max_target": longest}
    settings = Settings.checked(
        {
            "task": "translate" if translates else "summarize",
            "text": text | {"cut": "end" if translates else "passages"},
            "model": {"layer": "pretrained", "pretrained": source},
            "decoding": {
                "beam": 4,
                "batch_size": 16,
                "max_length": longest,
                "no_repeat_ngram": 0 if translates else 6,
            },
        }
    )
    vocabulary = own_vocabulary(pretrained)
    codec = Codec(Splitter(Cleaner(), OwnTokens(pretrained)), vocabulary, vocabulary, settings)
    network = build_network(codec, fetch=True).to(device).eval()
    model = Model(name, TorchBackend(network, device), codec)
    model.identity = name
    return model
