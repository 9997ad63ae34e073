"""Write the tables of the settings reference in both languages. `make docs` runs it."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from zhaiyao.config.resolving import UserSettings, resolve
from zhaiyao.config.settings import Settings
from zhaiyao.config.tasks import Task
from zhaiyao.i18n import Language, _, join_list, join_sentences, using_language
from zhaiyao.report.command import setting_text

PAGES = {
    "en": Path(__file__).with_name("settings.md"),
    "zh": Path(__file__).with_name("settings.zh.md"),
}
MARK = "<!-- `make docs` writes all that follows. -->\n"

# The words of the page itself. The settings' descriptions are in the catalogue.
_CHINESE = {
    "Setting": "设置项",
    "Base": "基础值",
    "Meaning": "含义",
    "none": "无",
    "Text": "文本",
    "Model": "模型",
    "Training": "训练",
    "Decoding": "生成",
    "One of: {}.": "可选：{}。",
    "Any of: {}.": "可多选：{}。",
}


def page(language: Language) -> str:
    introduction = PAGES[language].read_text("utf-8").partition(MARK)[0]
    with using_language(language):
        lines = _lines(lambda word: _CHINESE[word] if language == "zh" else word)
        return introduction + MARK + "\n".join(lines) + "\n"


def _lines(word: Callable[[str], str]) -> Iterator[str]:
    presets = [task.default_preset for task in Task]
    columns = [each.flat() for each in (Settings(), *map(resolve, map(UserSettings, presets)))]

    def table(fields: dict[str, FieldInfo]) -> Iterator[str]:
        header = [
            word("Setting"),
            word("Base"),
            *(f"`{name}`" for name in presets),
            word("Meaning"),
        ]
        yield f"\n| {' | '.join(header)} |"
        yield "|---" * (len(presets) + 3) + "|"
        for name, field in fields.items():
            base, *others = (setting_text(column[name]) or word("none") for column in columns)
            cells = [f"`{name}`", base, *("" if value == base else value for value in others)]
            meaning = join_sentences(_(field.description), choices(field.annotation))
            yield f"| {' | '.join(cells)} | {meaning} |"

    def choices(kind: object, sentence: str = "One of: {}.") -> str:
        if get_origin(kind) is Literal or kind is Task:
            return word(sentence).format(join_list(get_args(kind) or Task))
        return choices(get_args(kind)[0], "Any of: {}.") if get_origin(kind) is tuple else ""

    yield from table({"task": Settings.model_fields["task"]})
    for section in "text", "model", "training", "decoding":
        yield f"\n## {word(section.title())}"
        fields = Settings.model_fields[section].annotation.model_fields
        yield from table({f"{section}.{key}": field for key, field in fields.items()})


if __name__ == "__main__":
    for language, path in PAGES.items():
        path.write_text(page(language), "utf-8", newline="\n")
