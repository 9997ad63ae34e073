"""The responses to bad requests."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from zhaiyao.config.validation import validation_reason
from zhaiyao.errors import InputError
from zhaiyao.i18n import N_, _, advice
from zhaiyao.server.schemas import (
    MAX_CHARACTERS,
    MAX_FILE_NAME,
    MAX_LENGTH,
    MAX_SOURCE_COLUMNS,
    MAX_TABLE_ROWS,
    MAX_TERMS,
)

_OPENAI_PATHS = "/v1/chat/", "/v1/models"  # a bad request gets 400 here, as from OpenAI, not 422
_ERROR_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}
_ROUTING_ERRORS: dict[str, str] = {
    HTTPStatus.NOT_FOUND.phrase: N_("There is nothing at this address."),
    HTTPStatus.METHOD_NOT_ALLOWED.phrase: N_("This address does not take that HTTP method."),
}
# What a page says of an invalid field, in the words of the control that fills it.
_CONTROL_RULES = {
    "min_length": (
        N_("The shortest length must be a whole number from 1 to {most:,}."),
        MAX_LENGTH,
    ),
    "max_length": (N_("The longest length must be a whole number from 1 to {most:,}."), MAX_LENGTH),
    "keep": (N_("There can be {most:,} terms to keep at most."), MAX_TERMS),
    "texts": (N_("A text may have {most:,} characters at most."), MAX_CHARACTERS),
    "name": (N_("A file's name may have {most:,} characters at most."), MAX_FILE_NAME),
    "source": (N_("Choose {most:,} text columns at most."), MAX_SOURCE_COLUMNS),
    "header_row": (N_("The header row must be a row from 1 to {most:,}."), MAX_TABLE_ROWS),
}


def add_error_handlers(app: FastAPI) -> None:
    """Answer an `InputError`, an `HTTPException` or an invalid field with `error_response`."""
    for kind in InputError, RequestValidationError, HTTPException:
        app.add_exception_handler(kind, _handle_error)


def error_response(
    status: int, message: str, headers: Mapping[str, str] | None = None, param: str | None = None
) -> JSONResponse:
    """Return an error in the format of OpenAI's API. `param` names the field at fault."""
    error = {
        "message": message.encode(errors="replace").decode(),  # it may quote a lone surrogate
        "type": "invalid_request_error" if status < 500 else "server_error",
        "param": param,
        "code": _ERROR_CODES.get(status),
    }
    return JSONResponse({"error": error}, status, headers)


async def _handle_error(request: Request, error: Exception) -> Response:
    """Answer a bad request with its reason, or with the first field that failed validation."""
    if isinstance(error, HTTPException):
        routing = _ROUTING_ERRORS.get(error.detail)
        message = _(routing) if routing else error.detail
        return error_response(error.status_code, message, error.headers)
    status = 400 if request.url.path.startswith(_OPENAI_PATHS) else 422
    if not isinstance(error, RequestValidationError):
        return error_response(status, str(error))
    problem = error.errors()[0]
    on_page = _("The server did not understand the page. Reload the page, and try again.")
    if len(problem["loc"]) == 1 or problem["type"] == "json_invalid":
        message = _("Send a JSON object, with Content-Type: application/json.")
        return error_response(status, advice(message, on_page))
    if rule := _CONTROL_RULES.get(problem["loc"][1]):
        on_page = _(rule[0], most=rule[1])
    field = ".".join(map(str, problem["loc"][1:]))
    message = _("{field}: {reason}.", field=field, reason=validation_reason(problem))
    return error_response(status, advice(message, on_page), param=field)
