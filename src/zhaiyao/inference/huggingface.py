"""`hf:NAME`: a Hugging Face encoder-decoder without fine-tuning, to compare with."""

from zhaiyao.config.resolving import Layer, apply_layers
from zhaiyao.config.settings import Settings
from zhaiyao.config.tasks import Task
from zhaiyao.data.codec import Codec, TextTokenizer
from zhaiyao.data.codec_building import pretrained_vocabulary
from zhaiyao.errors import InputError
from zhaiyao.i18n import _, advice, join_sentences
from zhaiyao.inference.neural import Model
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.building import build_network
from zhaiyao.models.devices import choose_device
from zhaiyao.store.model_folder import ModelRecord
from zhaiyao.text.tokenization.cleaning import Cleaner
from zhaiyao.text.tokenization.pretrained import Pretrained
from zhaiyao.text.tokenization.pretrained_tokens import HFSeq2SeqTokenizer

_MAX_SUMMARY_TOKENS = 200  # a translation may have twice as many


def load_from_hub(source: str, device_name: str) -> Model:
    """Load an encoder-decoder by hub name or folder. Marian translates, and others summarize."""
    device = choose_device(device_name)
    pretrained = Pretrained.open(source)
    if not pretrained.is_encoder_decoder:
        raise InputError(
            join_sentences(
                _("{model} has only an encoder.", model=source),
                advice(_("Train a decoder on it with --pretrained.")),
            )
        )
    task = Task.TRANSLATE if pretrained.config["model_type"] == "marian" else Task.SUMMARIZE
    max_length = min(
        pretrained.max_positions, _MAX_SUMMARY_TOKENS if task.condenses else 2 * _MAX_SUMMARY_TOKENS
    )
    values = {
        "task": task,
        "text": {
            "tokens": "pretrained",
            "max_source": pretrained.max_positions,
            "max_target": max_length,
            "cut": "passages" if task.condenses else "end",
        },
        "model": {"layer": "pretrained", "pretrained": source},
        "decoding": {
            "beam": 4,
            "batch_size": 16,
            "max_length": max_length,
            "no_repeat_ngram": 6 if task.condenses else 0,
        },
    }
    settings = apply_layers(Settings(), Layer("pretrained model", values))
    vocabulary = pretrained_vocabulary(pretrained)
    codec = Codec(
        TextTokenizer(Cleaner(), HFSeq2SeqTokenizer(pretrained)), vocabulary, vocabulary, settings
    )
    network = build_network(codec, fetch=True).to(device).eval()
    return Model(
        f"hf:{source}", TorchBackend(network, device), ModelRecord(codec), identity=f"hf:{source}"
    )
