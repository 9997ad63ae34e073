import pytest

import zhaiyao
from zhaiyao.distributed.torch_group import _explaining_failures


def test_other_commands_are_not_run_several_times(run, monkeypatch):
    for name, value in {"RANK": "0", "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    assert "Leave out torchrun" in run("evaluate", "lead", "a.csv").err


@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        ("Connection closed by peer [127.0.0.1]:1", zhaiyao.InputError, "has ended"),
        ("Timed out waiting 1800000ms for recv", zhaiyao.InputError, "did not answer in time"),
        ("code: -98, name: EADDRINUSE", zhaiyao.InputError, "port is taken"),
        ("Unable to find address for: eth9", zhaiyao.InputError, "GLOO_SOCKET_IFNAME"),
        ("CUDA error: an illegal memory access", RuntimeError, "^CUDA error"),
    ],
)
def test_each_process_group_failure_is_explained(error, kind, message):
    with pytest.raises(kind, match=message), _explaining_failures():
        raise RuntimeError(error)
