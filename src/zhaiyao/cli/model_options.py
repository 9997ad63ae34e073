"""The arguments of the commands that run a model: MODEL, and the decoding flags."""

from dataclasses import make_dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, get_args

from cyclopts import Group, Parameter

from zhaiyao.config.settings import decoding_options, split_terms
from zhaiyao.i18n import N_
from zhaiyao.inference.loading import MODEL_KINDS

ModelName: TypeAlias = Annotated[
    str, Parameter(help=N_("A model folder, or one of:") + f"\n{', '.join(MODEL_KINDS)}")
]


def _flag(name: str, kind: Any, description: str | None) -> tuple[str, Any, None]:
    """Return the name, type and default of a dataclass field for one decoding setting."""
    negative = f"--no-{name.replace('_', '-')}" if bool in get_args(kind) else ()
    return name, Annotated[kind, Parameter(help=description, negative=negative)], None


if TYPE_CHECKING:
    DecodingOptions: TypeAlias = Any
else:
    DecodingOptions = Parameter(name="*", group=Group(N_("Decoding"), sort_key=2))(
        make_dataclass(
            "DecodingOptions",
            [_flag(name, *option) for name, option in decoding_options().items()],
            namespace={"__module__": __name__},  # else cyclopts takes it for a built-in type
            frozen=True,
        )
    )


def decoding_keywords(flags: DecodingOptions) -> dict[str, Any]:
    """Return the flags as keywords. Each use of a flag such as `--keep` may list several terms."""
    return {
        name: [term for text in value for term in split_terms(text) or [text]]
        if isinstance(value, list)
        else value
        for name, value in vars(flags).items()
    }
