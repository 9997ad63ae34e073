"""Starting real processes under torchrun, on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

ONE_NODE = "--standalone", "--nproc-per-node", 2
ZHAIYAO = "-m", "zhaiyao"


class Torchrun(ExitStack):
    """Starts torchrun, and on exit ends whatever it started that is still running."""

    def start(self, *arguments, options=ONE_NODE, program=ZHAIYAO, folder=None):
        words = "-m", "torch.distributed.run", "--local-addr=127.0.0.1", *options, *program
        process = subprocess.Popen(
            [sys.executable, *map(str, (*words, *arguments))],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"},
            cwd=folder,
        )
        self.callback(_end, process)
        return process

    def two_nodes(self, *arguments, restarts=0, program=ZHAIYAO):
        """Start two nodes in the folders 0 and 1, as if each were on a machine of its own."""
        # While this is bound, no other test is given the port. Since it does not listen, torchrun
        # can still bind it.
        reserved = self.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        address = "--master-addr", "127.0.0.1", "--master-port", reserved.getsockname()[1]
        nodes = []
        for rank in "01":
            Path(rank).mkdir(exist_ok=True)
            options = "--nnodes", 2, "--node-rank", rank, "--max-restarts", restarts, *address
            nodes.append(self.start(*arguments, options=options, program=program, folder=rank))
        return nodes


def finish(process):
    """Wait for a process, and return its exit status, standard output and standard error."""
    out, err = process.communicate(timeout=240)
    return process.returncode, out, err


def _end(process):
    if process.poll() is None:
        process.terminate()  # torchrun ends its workers, which a kill would leave running
        finish(process)
