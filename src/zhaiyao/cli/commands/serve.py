"""`zhaiyao serve`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.model_options import ModelName
from zhaiyao.cli.options import Device
from zhaiyao.i18n import N_


def serve(
    model: ModelName,
    /,
    *,
    host: Annotated[
        str, Parameter(help=N_("The address to listen on. Any but loopback needs an API key."))
    ] = "127.0.0.1",
    port: Annotated[int, Parameter(help=N_("0 takes any that is free."))] = 8000,
    api_key: Annotated[
        str | None,
        Parameter(
            env_var="ZHAIYAO_API_KEY",
            help=N_("The key that callers must send. Other users of this computer can see a flag."),
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Parameter(help=N_("Another host name to accept in requests. Repeat it for more.")),
    ] = None,
    device: Device = "cpu",
) -> None:
    """Run `zhaiyao serve`, whose description is in `cli/main.py`."""
    zhaiyao.serve(model, host, port, api_key=api_key, allow_host=allow_host or (), device=device)
