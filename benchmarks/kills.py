"""Kill a training run at random moments, and exit 1 if a model or a checkpoint is ever lost.

The run saves after every step, so that most kills land within a save. At the end, its weights must
equal those of an unbroken run.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import zhaiyao
from zhaiyao.io.atomic import TEMPORARY_PATTERN
from zhaiyao.store.checkpoint import CHECKPOINT, read_checkpoint
from zhaiyao.tables.sample import sample_table
from zhaiyao.tables.writing import write_table

STEPS_A_KILL = 15  # more than a run gets through


def kill_once(command: list[str], folder: Path, rng: random.Random) -> None:
    """Start the run, wait until it has saved, and kill it within the next 0.2 seconds."""

    def saved_at() -> int:
        return (folder / CHECKPOINT).stat().st_mtime_ns if (folder / CHECKPOINT).exists() else 0

    before = saved_at()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while saved_at() == before or not (folder / "config.json").exists():
            if process.poll() is not None:
                sys.exit(f"The run ended by itself, with status {process.returncode}.")
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.2))
        process.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    kills, rng, saved, torn = parser.parse_args().kills, random.Random(0), (0, 0), 0
    with tempfile.TemporaryDirectory() as scratch:
        data, folder, whole = (Path(scratch, name) for name in ("rows.csv", "killed", "whole"))
        write_table(sample_table(400), data)
        options = {"steps": STEPS_A_KILL * kills, "device": "cpu"}
        settings = {"patience": 0, "training.batch_size": 4}
        command = [sys.executable, "-m", "zhaiyao", "train", str(data), "--out", str(folder)]
        command += [f"--{key}={value}" for key, value in options.items()]
        command += [f"--set={k}={v}" for k, v in (settings | {"checkpoint_every": 0.001}).items()]
        for kill in range(kills):
            kill_once(command + ["--resume"] * bool(kill), folder, rng)
            torn += any(folder.glob(TEMPORARY_PATTERN))
            state = read_checkpoint(folder)["state"]
            # A run's first save may follow a validation, and no new step.
            earlier, saved = saved, (state["schedule"]["step"], len(state["history"]))
            if saved <= earlier:
                sys.exit(
                    f"Kill {kill + 1} left the steps and validations {saved}, after {earlier}."
                )
            if not zhaiyao.load(folder, "cpu").predict(["怠速抖动"])[0]:
                sys.exit(f"Kill {kill + 1} left a model that writes nothing.")
        zhaiyao.train(data, folder, resume=True, device="cpu")
        zhaiyao.train(data, whole, **options, settings=settings)
        same = len({(path / "model.safetensors").read_bytes() for path in (folder, whole)}) == 1
    print(f"{kills} kills over {saved[0]} steps, {torn} of them within a save. None lost anything.")
    print(f"The last weights {'equal' if same else 'DIFFER FROM'} those of an unbroken run.")
    return not same


if __name__ == "__main__":
    sys.exit(main())
