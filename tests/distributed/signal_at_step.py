"""Run zhaiyao under torchrun, and have rank 1 send itself a signal during a given step.

Usage: signal_at_step.py SIGNAL STEP ARGUMENTS...

A signal from outside could come too late, when the run has already ended.
"""

import itertools
import os
import signal
import sys
from pathlib import Path

from zhaiyao.cli.main import main
from zhaiyao.training.optimizer import Optimizer

name, step, *arguments = sys.argv[1:]
update, steps = Optimizer.step, itertools.count(1)
sent = Path("signal-sent")  # so that a worker that torchrun has restarted carries on


def signalling_update(*args, **kwargs):
    if next(steps) == int(step) and not sent.exists():
        sent.touch()
        signal.raise_signal(signal.Signals[name])
    return update(*args, **kwargs)


if os.environ["RANK"] == "1":
    Optimizer.step = signalling_update
sys.exit(main(arguments))
