"""How this process was started: by itself, or by torchrun as one of several ranks."""

import hashlib
import os
from functools import cache
from pathlib import Path

from zhaiyao.distributed.process_group import ProcessGroup


def rank_and_world_size() -> tuple[int, int]:
    """Return this process's rank and the world size, without importing torch."""
    if not {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys():
        return 0, 1
    return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


def local_rank() -> int:
    """Return this process's rank on its own machine."""
    return int(os.environ.get("LOCAL_RANK", 0)) if rank_and_world_size()[1] > 1 else 0


@cache
def get_process_group() -> ProcessGroup:
    """Return the process group. The first call waits until all ranks have joined it."""
    if rank_and_world_size()[1] == 1:
        return ProcessGroup()
    from zhaiyao.distributed.torch_group import TorchProcessGroup  # imports torch

    return TorchProcessGroup()


def launch_id() -> str | None:
    """Return an id of this call of torchrun, if any, that stays the same through its restarts."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return None
    # That file is in LOGS/attempt_N/RANK, and each call of torchrun makes up a name for LOGS.
    logs = Path(os.environ.get("TORCHELASTIC_ERROR_FILE", "")).parent.parent.parent
    return hashlib.sha256(os.fsencode(f"{os.getppid()} {logs}")).hexdigest()[:16]


def restarted(process_group: ProcessGroup) -> bool:
    """Return whether torchrun has restarted the ranks. Only the machine that failed counts that."""
    return any(process_group.all_gather(int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0))))
