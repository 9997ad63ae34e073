"""The wording of errors that come from cyclopts and from the operating system."""

from typing import Any, Literal, get_args, get_origin

from cyclopts import exceptions
from pydantic import ValidationError

from zhaiyao.cli.help import translate_placeholders
from zhaiyao.config.validation import refusal, validation_reason
from zhaiyao.errors import suggest
from zhaiyao.i18n import _, join_list, join_sentences
from zhaiyao.io.os_errors import os_reason, with_os_remedy


def explain(error: Exception) -> str:
    """Return an error's message in the user's language."""
    if isinstance(error, exceptions.CycloptsError):
        command = " ".join(["zhaiyao", *(error.command_chain or ())])
        return join_sentences(_parse_error(error), _("See {command} --help.", command=command))
    if isinstance(error, OSError) and error.filename:
        message = _("Cannot use {path}: {reason}.", path=error.filename, reason=os_reason(error))
        return with_os_remedy(message, error)
    return os_reason(error) if isinstance(error, OSError) else str(error)


def _parse_error(error: exceptions.CycloptsError) -> str:
    match error:
        case exceptions.UnknownCommandError(unused_tokens=[name, *_rest], app=app) if app:
            if name.startswith("-"):
                return _("Name a command before {option}.", option=name)
            return _("There is no command {name}.", name=name) + suggest(name, app)
        case exceptions.UnknownOptionError(token=token, argument_collection=arguments):
            name = token.keyword or token.value
            known = [flag for argument in arguments for flag in argument.names if flag[0] == "-"]
            return _("There is no option {name}.", name=name) + suggest(name, [*known, "--lang"])
        case exceptions.MissingArgumentError(keyword=str(name)):
            return _("{name} needs a value.", name=name)
        case exceptions.MissingArgumentError(argument=argument) if argument:
            name = translate_placeholders(argument.name)
            return _("The argument {name} is required.", name=name)
        case exceptions.RepeatArgumentError(token=token):
            return _("{name} repeats or contradicts an earlier option.", name=token.keyword)
        case exceptions.UnusedCliTokensError(unused_tokens=[*words]):
            return _(
                "There are too many arguments: {words}. Put quotes around a name that has spaces.",
                words=join_list(words),
            )
        case exceptions.CoercionError(token=token, target_type=kind) if token:
            name, value = token.keyword or token.source, token.value
            if reason := _expected(kind):
                return refusal(name, value, reason)
        case exceptions.ValidationError(
            argument=argument, __cause__=ValidationError() as cause
        ) if argument:
            problem = cause.errors()[0]
            return refusal(argument.name, problem["input"], validation_reason(problem))
    return _("The command line is not valid: {reason}", reason=error)


def _expected(kind: Any) -> str | None:
    if get_origin(kind) is Literal or hasattr(kind, "__members__"):
        choices = get_args(kind) or list(kind)
        return _("it must be one of {names}", names=join_list(choices))
    return {
        int: _("it must be a whole number"),
        float: _("it must be a number"),
        bool: _("it must be true or false"),
    }.get(kind)
