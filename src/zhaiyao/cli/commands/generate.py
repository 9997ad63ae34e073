"""`zhaiyao generate`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.model_options import DecodingOptions, decoding_keywords
from zhaiyao.cli.options import Device
from zhaiyao.i18n import N_
from zhaiyao.text.lines import as_line


def generate(
    model: Annotated[str, Parameter(help=N_("A folder from `train --task lm`."))],
    /,
    *,
    prompt: Annotated[
        str, Parameter(allow_leading_hyphen=True, help=N_("The text to continue."))
    ] = "",
    n_best: Annotated[int, Parameter(help=N_("How many texts to give, one per line."))] = 1,
    device: Device = "cpu",
    decoding: DecodingOptions = DecodingOptions(),
) -> None:
    """Run `zhaiyao generate`, whose description is in `cli/main.py`."""
    for text in zhaiyao.generate(
        model, prompt, n_best=n_best, device=device, **decoding_keywords(decoding)
    ):
        print(as_line([text]))
