"""Rebuild the starter model that ships in the package. docs/starter.md is its model card.

It needs the `pretrained` extra, and downloads bert-base-chinese for its character embeddings.
"""

import argparse
import random
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

import zhaiyao
from zhaiyao.config.resolving import Layer, UserSettings, apply_layers, resolve
from zhaiyao.inference.neural import Model
from zhaiyao.inference.starter import STARTER_FOLDER
from zhaiyao.results import Validation
from zhaiyao.store.model_folder import ModelRecord, save_model
from zhaiyao.store.weights import serialize_weights
from zhaiyao.text.sentences import split_sentences
from zhaiyao.text.words import tagged_words

Pair = tuple[str, str]

SYNTHETIC = Path(__file__).with_name("synthetic")
PUBLIC = "csl", "medical_qa_title"
TEACHER = "google-bert/bert-base-chinese"
NETWORK = {
    "tokens": "characters",
    "word_tags": True,
    "embedding": 128,
    "encoder": 96,
    "encoder_layers": 2,
    "decoder": 160,
}
TRAINING = {
    "epochs": 1,
    "learning_rate": 0.005,
    "warmup": 100,
    "dropout": 0.2,
    "token_dropout": 0.1,
    "weight_decay": 0.1,
    "max_source": 384,
    "max_target": 128,
    "patience": 0,
    "tune": False,
    "faithful": True,
    "whole_codes": True,
}
SYNTHETIC_COPIES, PUBLIC_COPIES = 10, 2
HELD_OUT = 16  # one synthetic pair in this many is validated on, and calibrates the confidence
SWAP_RATE, DISTRACTOR_RATE = 0.2, 0.4
SHORT_SOURCE = 20  # characters


def read_pairs(path: Path) -> list[Pair]:
    rows = (line.split("\t") for line in path.read_text("utf-8").splitlines()[1:])
    return [(source.strip(), target.strip()) for source, target in rows if source and target]


def not_held_out(pairs: list[Pair]) -> list[Pair]:
    return [pair for i, pair in enumerate(pairs) if i % HELD_OUT]


def write_vectors(path: Path, size: int) -> None:
    """Write the teacher's character embeddings, reduced to their first principal components."""
    ids = {t: i for t, i in AutoTokenizer.from_pretrained(TEACHER).vocab.items() if len(t) == 1}
    tokens = sorted(filter(str.strip, ids))
    table = AutoModel.from_pretrained(TEACHER).get_input_embeddings().weight.detach()
    vectors = table[[ids[token] for token in tokens]]
    vectors -= vectors.mean(0)
    reduced = vectors @ torch.linalg.svd(vectors, full_matrices=False).Vh[:size].T
    reduced = torch.nn.functional.normalize(reduced)
    lines = (" ".join([t, *map(str, v)]) for t, v in zip(tokens, reduced.tolist(), strict=True))
    path.write_text("\n".join(lines), "utf-8")


def augmented(pairs: list[Pair], copies: int, rng: random.Random) -> list[Pair]:
    """Return copies of pairs of one kind, varied so that their targets cannot be memorized.

    A noun or verb of a target is now and then swapped, there and in the source, for another of its
    part of speech. Some sources gain sentences of another row at their end.
    """
    words_of_class = defaultdict(list)
    for word, word_class in (entry for source, _ in pairs for entry in tagged_words(source)):
        if len(word) > 1 and word_class.startswith(("n", "v")):
            words_of_class[word_class].append(word)
    varied = list(pairs)
    for source, target in pairs * (copies - 1):
        for word, word_class in tagged_words(target):
            others = words_of_class[word_class]
            if others and len(word) > 1 and word in source and rng.random() < SWAP_RATE:
                other = rng.choice(others)
                source, target = source.replace(word, other), target.replace(word, other)
        if len(split_sentences(target)) == 1 and rng.random() < DISTRACTOR_RATE:
            source += "".join(split_sentences(rng.choice(pairs)[0])[1:])
        varied.append((source, target))
    return varied


def save(model: Model, folder: Path) -> None:
    """Save in half precision, with the default preset's settings for fine-tuning."""
    preset = resolve(UserSettings())
    defaults = {"training": dict(preset.training), "tune": True, "vectors": None}
    settings = apply_layers(model.settings, Layer("starter", defaults))
    codec = replace(model.codec, settings=settings, short_source=SHORT_SOURCE)
    weights = {name: weight.half() for name, weight in model.network.state_dict().items()}
    folder.mkdir(parents=True, exist_ok=True)
    save_model(folder, ModelRecord(codec, seen=model.seen), serialize_weights(weights), {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--out", type=Path, default=STARTER_FOLDER)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    rng, train, valid = random.Random(0), list[Pair](), list[Pair]()
    for pairs in map(read_pairs, sorted(SYNTHETIC.glob("*.tsv"))):
        valid += pairs[::HELD_OUT]
        train += augmented(not_held_out(pairs), SYNTHETIC_COPIES, rng)
    for name in PUBLIC:  # some rows are left out, for fine-tuning on the corpus to validate on
        pairs = read_pairs(options.data / name / "train.tsv")
        train += augmented(not_held_out(pairs), PUBLIC_COPIES, rng)

    with tempfile.TemporaryDirectory() as work:
        write_vectors(vectors := Path(work, "vectors.txt"), NETWORK["embedding"])
        model = zhaiyao.train(
            train,
            valid=valid,
            preset="pointer",
            settings=NETWORK | TRAINING | {"vectors": vectors},
            device=options.device,
            on_progress=lambda event: isinstance(event, Validation) and print(event),
        )
    print(model.training.validation.values)
    save(model, options.out)


if __name__ == "__main__":
    main()
