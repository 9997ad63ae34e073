"""`zhaiyao serve`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.llm_options import LLMFlags
from zhaiyao.cli.model_options import ModelName
from zhaiyao.cli.options import Device
from zhaiyao.cli.terminal import say
from zhaiyao.i18n import N_, _
from zhaiyao.inference.loading import ModelLike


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
    llm: LLMFlags = LLMFlags(),
) -> None:
    """Run `zhaiyao serve`, whose description is in `cli/main.py`."""
    served: ModelLike = model  # a network is loaded later, by the thread that runs it
    if model.startswith("llm:") or llm != LLMFlags():
        served = zhaiyao.load(model, device, **vars(llm))
        if sending := served.sending([], served.decoding):
            say(_("Every text that it is given is sent on to {host}.", host=sending.host), "yellow")
    zhaiyao.serve(served, host, port, api_key=api_key, allow_host=allow_host or (), device=device)
