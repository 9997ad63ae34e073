"""`--help` in the user's language.

A help text is marked with `N_` where its parameter is declared, and is translated here. Each of
its lines is a message of its own, so a list of names can follow a sentence on a second line.
"""

import re
from typing import Any

from cyclopts.help import DefaultFormatter, HelpEntry, HelpPanel
from rich.console import Console, ConsoleOptions
from rich.text import Text

from zhaiyao.cli.terminal import Wrapped
from zhaiyao.i18n import LANGUAGES, N_, _, join_list, join_sentences

# The words that cyclopts writes itself, or makes of a parameter's name or type.
_PLACEHOLDERS = (
    *(N_("COMMAND"), N_("OPTIONS"), N_("ARGS"), N_("STR"), N_("INT"), N_("FLOAT"), N_("CHOICE")),
    *(N_("MODEL"), N_("MODELS"), N_("DATA"), N_("TABLE"), N_("TABLES"), N_("INPUTS")),
    *(N_("HYPOTHESES"), N_("REFERENCES")),
)
_COMMANDS, _ARGUMENTS, _PARAMETERS = N_("Commands"), N_("Arguments"), N_("Parameters")
_BUILT_IN = N_("Display this message and exit."), N_("Display application version.")

_LANGUAGE_OPTION = HelpEntry(
    positive_names=("--lang",),
    metavar="|".join(LANGUAGES),
    description=N_("The language of messages. By default, the system's."),
    env_var=("ZHAIYAO_LANG",),
)


class TranslatingFormatter(DefaultFormatter):
    """Lays out help as cyclopts does. The app's `help_format` must be "plaintext"."""

    def render_usage(self, console: Console, options: ConsoleOptions, usage: Any) -> None:
        line = _("Usage: {usage}", usage=translate_placeholders(str(usage)))
        console.print(Text(line, "bold"))

    def render_description(
        self, console: Console, options: ConsoleOptions, description: Any
    ) -> None:
        console.print(Wrapped(_styled(_source(description).strip() + "\n")))

    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        entries = panel.entries
        if entries and panel.title in (_COMMANDS, _PARAMETERS):
            entries = [*entries, _LANGUAGE_OPTION]
        translated = [_translated(entry) for entry in entries]
        super().__call__(
            console, options, panel.copy(title=_(str(panel.title)), entries=translated)
        )


def translate_placeholders(text: str) -> str:
    """Translate the words such as MODEL and INT."""
    return re.sub(rf"\b(?:{'|'.join(_PLACEHOLDERS)})\b", lambda word: _(word[0]), text)


def _translated(entry: HelpEntry) -> HelpEntry:
    text = _styled(join_sentences(*map(_, _source(entry.description).splitlines())))
    notes = [
        entry.choices and _("[choices: {names}]", names=join_list(entry.choices)),
        entry.env_var and _("[env var: {names}]", names=join_list(entry.env_var)),
        entry.default not in (None, "False") and _("[default: {value}]", value=entry.default),
    ]
    for note in filter(None, notes):
        text.append(f" {note}", "gray58")
    if entry.required:
        text.append(" " + _("[required]"), "red")
    return entry.copy(
        description=Wrapped(text),
        metavar=entry.metavar and translate_placeholders(entry.metavar),
        positional_label=entry.positional_label and translate_placeholders(entry.positional_label),
        choices=None,
        env_var=None,
        default=None,
        required=False,
    )


def _source(description: Any) -> str:
    return str(getattr(description, "primary_renderable", description))


def _styled(text: str) -> Text:
    """Show what is between backquotes as code."""
    parts = text.split("`")
    return Text.assemble(*((part, "bold cyan" * (at % 2)) for at, part in enumerate(parts)))
