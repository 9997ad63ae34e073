"""`zhaiyao generate`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.options import DecodingOptions, Device
from zhaiyao.text.lines import as_line


def generate(
    model: str,
    /,
    *,
    prompt: Annotated[str, Parameter(allow_leading_hyphen=True)] = "",
    n_best: int = 1,
    device: Device = "cpu",
    decoding: DecodingOptions = DecodingOptions(),
) -> None:
    """Continue a text with a language model.

    Args:
        model: A folder from `train --task lm`.
        prompt: How the text begins.
        n_best: How many texts to give, one a line.
    """
    for text in zhaiyao.generate(model, prompt, n_best=n_best, device=device, **decoding.keywords):
        print(as_line([text]))
