"""`zhaiyao serve`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.model_options import ModelName
from zhaiyao.cli.options import Device


def serve(
    model: ModelName,
    /,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    api_key: Annotated[str | None, Parameter(env_var="ZHAIYAO_API_KEY")] = None,
    allow_host: list[str] | None = None,
    device: Device = "cpu",
) -> None:
    """Run `zhaiyao serve`, whose description is in `cli/main.py`.

    Args:
        host: The address to listen on. Any but loopback needs an API key.
        port: 0 takes any that is free.
        api_key: The key that callers must send. Other users of this computer can see a flag.
        allow_host: Another host name to accept in requests. Repeat it for more.
    """
    zhaiyao.serve(model, host, port, api_key=api_key, allow_host=allow_host or (), device=device)
