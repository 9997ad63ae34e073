"""The flags of `llm:` models. Each field is a keyword of the public functions."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from zhaiyao.i18n import N_


@Parameter(name="*", group=Group(N_("Large language models (llm:NAME)"), sort_key=4))
@dataclass(frozen=True, kw_only=True)
class LLMFlags:
    llm_url: Annotated[
        str | None,
        Parameter(
            help=N_(
                "The OpenAI-compatible API to send rows to, such as http://localhost:11434/v1. By "
                "default OPENAI_BASE_URL. Any key is read from OPENAI_API_KEY."
            )
        ),
    ] = None
    instruction: Annotated[
        str | None, Parameter(help=N_("What to tell the model, in place of the default."))
    ] = None
    examples: Annotated[
        str | None,
        Parameter(
            help=N_(
                "A table of labelled rows to send as examples, or `none`. By default `fill` and "
                "`evaluate` take the table's own."
            )
        ),
    ] = None
    concurrency: Annotated[
        int | None, Parameter(help=N_("The most requests at once. By default 4."))
    ] = None
    llm_timeout: Annotated[
        float | None, Parameter(help=N_("The seconds to wait for one reply. By default 120."))
    ] = None
