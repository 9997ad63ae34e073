"""One chat completion through the `openai` client, with retries, and what each failure means."""

import json
import random
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from zhaiyao.errors import InputError, import_extra
from zhaiyao.i18n import _, advice, join_sentences
from zhaiyao.inference.llm.options import Endpoint

_FIRST_DELAY, _MAX_DELAY = 0.5, 30  # seconds, doubled from one attempt to the next
_MAX_RETRY_AFTER = 300  # seconds. A server that asks for longer ends the run
_CONNECT_TIMEOUT = 10
_MAX_DETAIL = 200  # characters of a server's message

# No two servers word these alike: OpenAI, vLLM and DeepSeek, llama.cpp, and Alibaba's Qwen.
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|input length|too (?:long|many tokens)|max_model_len", re.I
)
_FILTERED = re.compile(r"content[ _](?:filter|policy|exists risk)|data_?inspection", re.I)
_NO_CREDIT = re.compile(r"insufficient[ _](?:quota|balance)|arrearage", re.I)


class Fault(Enum):
    """Why a request got no reply."""

    UNREACHABLE = auto()
    TIMEOUT = auto()
    RATE_LIMIT = auto()
    SERVER_ERROR = auto()
    TOO_LONG = auto()
    BAD_REQUEST = auto()
    WRONG_KEY = auto()
    NO_CREDIT = auto()
    NOT_FOUND = auto()
    REDIRECT = auto()
    STOPPED = auto()  # the run is ending, so it was not sent


# A request that timed out may have been charged for, so it is repeated only once.
_ATTEMPTS = {Fault.UNREACHABLE: 3, Fault.TIMEOUT: 2, Fault.RATE_LIMIT: 8, Fault.SERVER_ERROR: 4}
_FATAL = Fault.WRONG_KEY, Fault.NO_CREDIT, Fault.NOT_FOUND, Fault.REDIRECT


class Failure(Exception):
    """A request has failed. `detail` is the server's message, without secrets."""

    def __init__(self, fault: Fault, status: int = 0, detail: str = "", wait: float = 0) -> None:
        super().__init__(fault)
        self.fault, self.status, self.detail, self.wait = fault, status, detail, wait

    @property
    def is_fatal(self) -> bool:
        """Whether every other request would fail too."""
        return self.fault in _FATAL or self.wait > _MAX_RETRY_AFTER


class Reply(NamedTuple):
    """A message's content, and its `finish_reason`. Any refusal has "content_filter"."""

    text: str
    finish_reason: str


class ChatClient:
    """Sends requests to one model, from any number of threads, until `stop` is set."""

    def __init__(self, endpoint: Endpoint, model: str, timeout: float) -> None:
        self._openai = openai = import_extra("openai", "llm")
        self._endpoint, self._model = endpoint, model
        self.stop = threading.Event()
        self._paused_until = 0.0  # a rate limit holds back every thread
        self._renamed: dict[str, str | None] = {}  # parameters that the server has rejected
        self._headers = {
            "Authorization": endpoint.authorization or openai.Omit(),
            "OpenAI-Organization": openai.Omit(),
            "OpenAI-Project": openai.Omit(),
        }
        # The rows go to the named host alone. A proxy could read them unless they are encrypted.
        http_client = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=endpoint.is_encrypted and not endpoint.is_local
        )
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            api_key="unused",  # `_headers` replaces it
            default_query=endpoint.query,
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_TIMEOUT)),
            max_retries=0,  # its own retries cannot be stopped, or shared between threads
            http_client=http_client,
        )

    def close(self) -> None:
        self._client.close()

    def complete(self, request: Mapping[str, Any]) -> Reply:
        """Return the reply to a request's messages, or raise `Failure` once retrying is no use."""
        attempts, delay = 0, 0.0
        while not self.stop.wait(max(delay, self._paused_until - time.monotonic())):
            names = {key: self._renamed.get(key, key) for key in request}
            sent = {name: request[key] for key, name in names.items() if name}
            try:
                return self._send(sent)
            except Failure as failure:
                if failure.fault is Fault.BAD_REQUEST and self._drop_parameter(sent, failure):
                    continue
                attempts += 1
                if failure.is_fatal or attempts >= _ATTEMPTS.get(failure.fault, 1):
                    raise
                backoff = min(_FIRST_DELAY * 2 ** (attempts - 1), _MAX_DELAY)
                delay = failure.wait or backoff * random.uniform(0.75, 1.25)
                if failure.fault is Fault.RATE_LIMIT:
                    self._paused_until = max(self._paused_until, time.monotonic() + delay)
        raise Failure(Fault.STOPPED)

    def _drop_parameter(self, sent: Mapping[str, Any], failure: Failure) -> bool:
        """Stop sending a parameter that an error names, as reasoning models reject several."""
        for key in "max_tokens", "temperature", "top_p", "seed":
            if key in sent and key in failure.detail:
                is_renamed = key == "max_tokens" and "max_completion_tokens" in failure.detail
                self._renamed[key] = "max_completion_tokens" if is_renamed else None
                return True
        return False

    def _send(self, request: Mapping[str, Any]) -> Reply:
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._model, stream=False, extra_headers=self._headers, **request
            )
        except self._openai.APITimeoutError as error:
            never_connected = type(error.__cause__).__name__ == "ConnectTimeout"
            raise Failure(Fault.UNREACHABLE if never_connected else Fault.TIMEOUT) from None
        except self._openai.APIConnectionError as error:
            raise Failure(Fault.UNREACHABLE, detail=self._detail(error.__cause__)) from None
        except self._openai.APIStatusError as error:
            status, body = error.status_code, error.response.text
            fault = _fault_of(status, body)
            if fault is Fault.BAD_REQUEST and _FILTERED.search(body):
                return Reply("", "content_filter")
            message = error.body.get("message") if isinstance(error.body, dict) else None
            wait = _retry_after(error.response.headers.get("retry-after", ""))
            raise Failure(fault, status, self._detail(message or body), wait) from None
        return self._parse(response.text)

    def _parse(self, body: str) -> Reply:
        """Read a completion. The client's own parser lets any shape through unchecked."""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            choice = json.loads(body)["choices"][0]
            content, reason = choice["message"].get("content") or "", choice.get("finish_reason")
            if choice["message"].get("refusal"):
                return Reply("", "content_filter")
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            if reason not in ("insufficient_system_resource", "abort", "error"):
                text = content.encode(errors="ignore").decode()  # without lone surrogates
                return Reply(text, str(reason or "stop"))
        raise Failure(Fault.SERVER_ERROR, 200, self._detail(body))

    def _detail(self, message: object) -> str:
        text = " ".join(self._endpoint.without_secrets(str(message or "")).split())
        return "".join(filter(str.isprintable, text))[:_MAX_DETAIL]


def _fault_of(status: int, body: str) -> Fault:
    if status < 400:
        return Fault.REDIRECT
    if status in (401, 403, 407) and not _FILTERED.search(body):
        return Fault.WRONG_KEY
    if status == 402 or _NO_CREDIT.search(body):
        return Fault.NO_CREDIT
    if status in (404, 405):
        return Fault.NOT_FOUND
    if status == 429:
        return Fault.RATE_LIMIT
    if status == 413 or _TOO_LONG.search(body):
        return Fault.TOO_LONG
    return Fault.SERVER_ERROR if status >= 500 or status in (408, 409) else Fault.BAD_REQUEST


def _retry_after(value: str) -> float:
    """Return the seconds of a Retry-After header, which is a number or a date, or else 0."""
    with suppress(ValueError):
        return max(0, float(value))
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0


def explain(failure: Failure, endpoint: Endpoint, model: str, note: str = "") -> InputError:
    """Return the error that ends a run, with its cause and its remedy."""
    host, detail = endpoint.host, failure.detail
    match failure.fault:
        case Fault.UNREACHABLE:
            cause = _("Cannot reach {host}.", host=host)
            remedy = _("Check the address, and that the server is running.")
        case Fault.TIMEOUT:
            cause = _("{host} does not answer in time.", host=host)
            remedy = advice(
                _("Raise --llm-timeout, or lower --concurrency."), on_page=_("Try again later.")
            )
        case Fault.WRONG_KEY:
            cause, detail = _("{host} does not accept the API key.", host=host), ""  # may quote it
            remedy = advice(
                _("Set OPENAI_API_KEY to a key that may use this model."),
                on_page=_("Give a key that may use this model."),
            )
        case Fault.NO_CREDIT:
            cause = _("The account at {host} has no credit left.", host=host)
            remedy = _("Top it up, and try again.")
        case Fault.NOT_FOUND:
            cause = _("There is no model {model} at {url}.", model=model, url=endpoint.url)
            remedy = _("Check the name, and the address, which usually ends in /v1.")
        case Fault.REDIRECT:
            cause, detail = _("{host} redirects to another address.", host=host), ""
            remedy = _("Rows go only where you say, so give the final address.")
        case Fault.RATE_LIMIT:
            cause = _("{host} is limiting the rate of requests.", host=host)
            remedy = advice(
                _("Try again later, with a lower --concurrency."), on_page=_("Try again later.")
            )
        case _:
            cause = _(
                "{host} gives no chat completion (HTTP {status}).", host=host, status=failure.status
            )
            remedy = _("Check the address and the model's name, or try again later.")
    quoted = _("The message was: {detail}", detail=detail) if detail else ""
    return InputError(join_sentences(cause, remedy, note, quoted))
