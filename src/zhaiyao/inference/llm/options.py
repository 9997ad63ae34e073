"""What the user says about an `llm:` model: where it is, what to tell it, and how hard to press."""

import base64
import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from zhaiyao.errors import InputError
from zhaiyao.i18n import _, advice, join_sentences

if TYPE_CHECKING:
    from zhaiyao.tables.reading import Data

NO_EXAMPLES = "none"
URL_VARIABLE, KEY_VARIABLE = "OPENAI_BASE_URL", "OPENAI_API_KEY"
DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT = 4, 120.0

_MAX_CONCURRENCY, _MAX_TIMEOUT = 256, 86_400


@dataclass(frozen=True)
class LLMOptions:
    """The options of `llm:` models. None is the default.

    Attributes:
        llm_url: the API's base URL. By default `OPENAI_BASE_URL`, and there is no other default.
        instruction: replaces the default instruction.
        examples: labelled rows to imitate, or "none". By default the command's own, if it has any.
        concurrency: the most requests at once.
        llm_timeout: the seconds to wait for one reply.
        llm_key: by default `OPENAI_API_KEY`.
    """

    llm_url: str | None = field(default=None, repr=False)
    instruction: str | None = None
    examples: "Data | None" = field(default=None, repr=False)
    concurrency: int | None = None
    llm_timeout: float | None = None
    llm_key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.concurrency is not None and not 1 <= self.concurrency <= _MAX_CONCURRENCY:
            raise InputError(_("The concurrency must be from 1 to {most}.", most=_MAX_CONCURRENCY))
        if self.llm_timeout is not None and not 0 < self.llm_timeout <= _MAX_TIMEOUT:
            raise InputError(
                _("The timeout must be over 0, and at most {most:,} seconds.", most=_MAX_TIMEOUT)
            )

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick the options out of a workflow's arguments."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    @property
    def given(self) -> list[str]:
        """The names of the options that are set."""
        return [name for name, value in vars(self).items() if value is not None]

    @property
    def shown(self) -> dict[str, Any]:
        """The argument that may hold a secret, as a report may show it."""
        return {"llm_url": self.llm_url and Endpoint.of(self).url}


@dataclass(frozen=True)
class Endpoint:
    """An API's address, apart from its secrets.

    Attributes:
        url: the base URL, with no user, password or query.
        host: its host and any port.
        is_local: whether that is this computer.
        authorization: the value of that header, if there is a key or a password.
        secrets: the texts that must never be shown.
    """

    url: str
    host: str
    is_local: bool
    query: Mapping[str, str] = field(repr=False)
    authorization: str | None = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, options: LLMOptions) -> Self:
        """Parse the address that the user named. An error never quotes it."""
        address = os.environ.get(URL_VARIABLE, "") if options.llm_url is None else options.llm_url
        if not (address := address.strip()):
            raise InputError(
                join_sentences(
                    _("A large language model needs an address, and none is assumed."),
                    advice(
                        _(
                            "Give --llm-url or set OPENAI_BASE_URL, as in "
                            "http://localhost:11434/v1 for Ollama."
                        ),
                        on_page=_("Enter it, as in http://localhost:11434/v1 for Ollama."),
                    ),
                )
            )
        try:
            parts = urlsplit(address)
            name, _port = parts.hostname or "", parts.port  # which raises if it is no number
            name.encode("idna")
            # An @ further on means that a password has a / or a ? in it, and so the host is wrong.
            if parts.scheme not in ("http", "https") or not name or "@" in "".join(parts[2:]):
                raise ValueError
            if not address.isprintable() or " " in address:
                raise ValueError
        except ValueError:
            raise InputError(
                _("The model's address must be a URL, such as http://localhost:11434/v1.")
            ) from None
        key = os.environ.get(KEY_VARIABLE, "") if options.llm_key is None else options.llm_key
        if not ((key := key.strip()).isascii() and key.isprintable()):
            raise InputError(_("The API key has characters that no key has. Copy it again."))
        authorization, password = f"Bearer {key}" if key else None, unquote(parts.password or "")
        encoded = ""
        if parts.username or password:
            login = f"{unquote(parts.username or '')}:{password}"
            encoded = base64.b64encode(login.encode()).decode()
            authorization = f"Basic {encoded}"
        host, query = parts.netloc.rpartition("@")[2], dict(parse_qsl(parts.query))
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        secrets = tuple(filter(None, [key, password, encoded, *query.values()]))
        url = f"{parts.scheme}://{host}{path}"
        return cls(url, host, _is_loopback(name), query, authorization, secrets)

    @property
    def is_encrypted(self) -> bool:
        return self.url.startswith("https:")

    def without_secrets(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return text


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
