"""Eole, OpenNMT-py and CTranslate2: installing them, their settings, and reading their logs."""

import json
import os
import re
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from processes import Ended, Timed, finish, launch

BATCH, LENGTH = 64, 20  # rows in training, and tokens in each timed output

_TOOLKITS = "eole==0.6.4", "OpenNMT-py==3.5.1"  # their pins conflict, so `_NEEDED` stands for them
_NEEDED = """
    aiohttp configargparse ctranslate2 fastapi fasttext-wheel huggingface_hub numpy pandas
    pyahocorasick pydantic pyonmttok pyyaml rapidfuzz requests rich sacrebleu safetensors
    sentencepiece six spacy subword-nmt tensorboard tokenizers torch-optimi uvicorn
"""
_CORES = os.environ.get("OMP_NUM_THREADS", str(os.cpu_count()))
# OpenNMT-py pickles its options, and these checkpoints are made here.
_ENV = {"OMP_NUM_THREADS": _CORES, "PYTHONUNBUFFERED": "1", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
_SHIMS = Path(__file__).with_name("rival_shims.py")
_DEEP = {"layers": 3, "hidden_size": 256, "heads": 4, "transformer_ff": 1024}


class Rivals:
    """The toolkits in a virtual environment under `home`, with their runs in `work`.

    A `kind` of model is "reference", "additive", "copying" or "transformer". `work` holds
    `vocabulary.txt`, and sets of rows as NAME.src and NAME.tgt.
    """

    def __init__(self, home: Path, work: Path) -> None:
        self._bin, self._work, ready = home / "venv" / "bin", work, home / "installed"
        if not ready.exists():
            pip = self._bin / "pip", "install", "--quiet"
            finish(sys.executable, "-m", "venv", home / "venv")
            finish(*pip, f"torch=={version('torch').partition('+')[0]}", *_NEEDED.split())
            finish(*pip, "--no-deps", *_TOOLKITS)
            ready.touch()

    def train(self, toolkit: str, kind: str, rows: str) -> Timed:
        """Return the rows a second of the second of two epochs."""
        ended = finish(*self._training(toolkit, kind, rows, 2), env=_ENV)
        *_, (tokens, size, rate) = re.findall(r"bsz: *(\d+)/ *\d+/ *(\d+); *(\d+)/", ended.output)
        return Timed(int(rate) / int(tokens) * int(size), ended.gigabytes)

    def epochs(self, kind: str, rows: str, most: int) -> Iterator[tuple[float, Path]]:
        """Train OpenNMT-py, pausing after each epoch with the seconds so far and the model."""
        began = time.perf_counter()
        with launch(*self._training("onmt", kind, rows, most), env=_ENV) as process:
            try:
                for line in process.stdout:
                    if saved := re.search(r"Saving checkpoint (\S+)", line):
                        time.sleep(1)  # the line comes before the file. It trains on meanwhile
                        process.send_signal(signal.SIGSTOP)
                        paused = time.perf_counter()
                        yield paused - began - 1, Path(saved[1])
                        began += time.perf_counter() - paused
                        process.send_signal(signal.SIGCONT)
            finally:
                process.kill()

    def decode(self, toolkit: str, kind: str, rows: str, beam: int, batch: int) -> Timed:
        """Return the rows a second of a model that `train` has left, with loading left out."""
        folder, source = self._work / f"{toolkit}-{kind}", self._work / f"{rows}.src"
        fixed = "-min_length", LENGTH, "-max_length", LENGTH, "-batch_size", batch
        if toolkit == "eole":
            words = "predict", "-model_path", folder / "model", "-self_attn_backend", "pytorch"
            ended = finish(self._bin / "eole", *words, *self._flags(rows, beam), *fixed, env=_ENV)
            seconds = _number(r"Subsequent prediction time including all \(s\)", ended)
            seconds += _number(r"Step 0 time \(s\)", ended)
        else:
            newest = max(folder.glob("model_step_*.pt"), key=lambda path: path.stat().st_mtime)
            if kind == "transformer":
                ended = self._shim("ct2", newest, source, beam, batch, LENGTH, _CORES)
            else:
                ended = self._shim("copy", newest, *self._flags(rows, beam), *fixed)
            seconds = _number(r"Total translation time \(s\)", ended)
        return Timed(len(source.read_text("utf-8").splitlines()) / seconds, ended.gigabytes)

    def summaries(self, model: Path, rows: str) -> list[str]:
        """Return the outputs of an OpenNMT-py model that copies."""
        self._shim("copy", model, *self._flags(rows, 4), "-max_length", 40, "-batch_size", BATCH)
        return (self._work / "outputs.txt").read_text("utf-8").splitlines()

    def _shim(self, *words: object) -> Ended:
        return finish(self._bin / "python", _SHIMS, *words, env=_ENV)

    def _flags(self, rows: str, beam: int) -> list[object]:
        files = "-src", self._work / f"{rows}.src", "-output", self._work / "outputs.txt"
        plain = "-batch_type", "sents", "-max_length_ratio", 0, "-report_time"
        return [*files, *plain, "-beam_size", beam]

    def _training(self, toolkit: str, kind: str, rows: str, epochs: int) -> list[object]:
        folder, source = self._work / f"{toolkit}-{kind}", self._work / f"{rows}.src"
        steps = len(source.read_text("utf-8").splitlines()) // BATCH
        files = {"path_src": str(source), "path_tgt": str(source.with_suffix(".tgt"))}
        general = {
            "data": {"corpus_1": files},
            "src_vocab": str(self._work / "vocabulary.txt"),
            "share_vocab": True,
            "vocab_size_multiple": 1,
            "seed": 1,
            "report_every": steps,
        }
        training = {
            "train_steps": epochs * steps,
            "save_checkpoint_steps": steps * (1 if epochs > 2 else 2),
            "bucket_size": steps * BATCH,  # a larger one would hold rows twice, and drop them
            "batch_size": BATCH,
            "batch_type": "sents",
            "normalization": "tokens",
            "num_workers": 0,
            "optim": "adam",
            "learning_rate": 0.003,
            "start_decay_steps": 10**8,
            "max_grad_norm": 1,
            "dropout": [0.2],
            "attention_dropout": [0],
        }
        own = (_eole if toolkit == "eole" else _onmt)(kind, training, str(folder / "model"))
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (config := folder / "config.yaml").write_text(json.dumps(general | own))
        command = [self._bin / "eole", "train"] if toolkit == "eole" else [self._bin / "onmt_train"]
        return [*command, "-config", config]


def _eole(kind: str, training: dict, path: str) -> dict:
    quick = {
        "compute_dtype": "fp32",
        "self_attn_backend": "pytorch",
        "log_attention_entropy": False,
    }
    training = training | quick | {"model_path": path, "param_init_method": "uniform"}
    if kind == "transformer":
        vectors = {"word_vec_size": 256, "position_encoding_type": "SinusoidalInterleaved"}
        model = _DEEP | {"architecture": "transformer", "embeddings": vectors}
        return {"model": model, "training": training | {"param_init_method": "xavier_uniform"}}
    attention = "mlp" if kind == "additive" else "general"
    model = {
        "architecture": "custom",  # "rnn" would make the encoder read one way
        "layers": 1,
        "hidden_size": 256,
        "input_feed": 1,
        "embeddings": {"word_vec_size": 128, "position_encoding_type": None},
        "encoder": {"encoder_type": "brnn", "rnn_type": "LSTM"},
        "decoder": {"decoder_type": "rnn", "rnn_type": "LSTM", "global_attention": attention},
    }
    return {"model": model, "training": training}


def _onmt(kind: str, training: dict, path: str) -> dict:
    if kind == "transformer":
        model = _DEEP | dict.fromkeys(["encoder_type", "decoder_type"], "transformer")
        model |= {"word_vec_size": 256, "position_encoding": True, "self_attn_type": "scaled-dot"}
        model |= {"param_init": 0, "param_init_glorot": True}
    else:
        model = {"encoder_type": "brnn", "decoder_type": "rnn", "layers": 1, "hidden_size": 256}
        model |= {"word_vec_size": 128, "copy_attn": True, "reuse_copy_attn": True}
    return training | model | {"save_model": path, "model_dtype": "fp32"}


def _number(label: str, ended: Ended) -> float:
    return float(re.search(rf"{label}: ([\d.]+)", ended.output)[1])
