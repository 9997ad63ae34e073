"""Write the tables of settings.md from the settings' own help. `make docs` runs it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from zhaiyao.config.resolving import UserSettings, resolve
from zhaiyao.config.settings import Settings
from zhaiyao.config.tasks import Task
from zhaiyao.report.command import setting_text

PAGE = Path(__file__).with_name("settings.md")
MARK = "<!-- `make docs` writes all that follows. -->\n"


def page() -> str:
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(_lines()) + "\n"


def _lines() -> Iterator[str]:
    presets = [task.default_preset for task in Task]
    columns = [each.flat() for each in (Settings(), *map(resolve, map(UserSettings, presets)))]

    def table(fields: dict[str, FieldInfo]) -> Iterator[str]:
        yield f"\n| Setting | Base | {' | '.join(f'`{name}`' for name in presets)} | Meaning |"
        yield "|---" * (len(presets) + 3) + "|"
        for name, field in fields.items():
            base, *others = (setting_text(column[name]) or "none" for column in columns)
            cells = [f"`{name}`", base, *("" if value == base else value for value in others)]
            yield f"| {' | '.join(cells)} | {field.description}{_choices(field.annotation)} |"

    yield from table({"task": Settings.model_fields["task"]})
    for section in "text", "model", "training", "decoding":
        yield f"\n## {section.title()}"
        fields = Settings.model_fields[section].annotation.model_fields
        yield from table({f"{section}.{key}": field for key, field in fields.items()})


def _choices(kind: object) -> str:
    if get_origin(kind) is Literal or kind is Task:
        return f" One of: {', '.join(get_args(kind) or Task)}."
    return _choices(get_args(kind)[0]).replace("One", "Any") if get_origin(kind) is tuple else ""


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
