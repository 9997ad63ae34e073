import ast
import re
from string import Formatter

import pytest

from scripts import messages
from zhaiyao.errors import count_of, name_rows
from zhaiyao.i18n import advice, join_sentences, language, using_language

VARIABLES = "ZHAIYAO_LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def fields(text):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(text) if name is not None}


def flags(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


@pytest.fixture(scope="module")
def catalog():
    return messages.read_catalog()


@pytest.mark.slow
def test_the_catalogue_has_the_messages_of_the_code_and_no_others(catalog):
    def keys(entries):
        return {(message.context, message.id) for message in entries if message.id}

    assert keys(catalog) == keys(messages.extract_messages()), "run `make messages`"


def test_the_compiled_catalogue_is_current(catalog):
    assert messages.MO_FILE.read_bytes() == messages.compiled(catalog), "run `make messages`"


def test_every_message_has_a_translation_with_the_same_fields_and_flags(catalog):
    wrong = []
    for message in list(catalog)[1:]:  # after the header
        english, chinese = forms(message.id)[-1], forms(message.string)[0]
        same = fields(chinese) == fields(english) and flags(chinese) == flags(english)
        if message.fuzzy or not chinese or not same:
            wrong.append((english, chinese))
    assert not wrong


@pytest.fixture(scope="module")
def modules():
    files = messages.PACKAGE.rglob("*.py")
    return {file.relative_to(messages.PACKAGE): ast.parse(file.read_bytes()) for file in files}


@pytest.mark.slow
def test_no_module_that_translates_uses_the_underscore_as_a_variable(modules):
    for file, tree in modules.items():
        nodes = list(ast.walk(tree))
        if any(isinstance(node, ast.alias) and node.name == "_" for node in nodes):
            stored = {n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}
            stored |= {node.arg for node in nodes if isinstance(node, ast.arg)}
            assert "_" not in stored, file


@pytest.mark.slow
def test_each_call_gives_the_fields_that_its_message_has(modules):
    for file, tree in modules.items():
        for call in ast.walk(tree):
            name = ast.unparse(call.func) if isinstance(call, ast.Call) else None
            if name not in ("_", "ngettext"):
                continue
            message, given = call.args[name == "ngettext"], {k.arg for k in call.keywords}
            assert not isinstance(message, ast.JoinedStr), f"{file}:{call.lineno}"
            if isinstance(message, ast.Constant) and None not in given:
                wanted = {field for field, _ in fields(message.value)}
                implied = {"count"} if name == "ngettext" else set()
                assert wanted - implied == given, f"{file}:{call.lineno}"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_TW.UTF-8", "LC_ALL": ""}, "zh"),
        ({"LANG": "fr_FR.UTF-8"}, "en"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, "en"),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "zh_CN:en"}, "zh"),
        ({"LANG": "zh_CN.UTF-8", "ZHAIYAO_LANG": "en"}, "en"),
        ({"LC_ALL": "C", "ZHAIYAO_LANG": "ZH"}, "zh"),
    ],
)
def test_the_language_follows_the_locale(monkeypatch, variables, expected):
    for name in VARIABLES:
        monkeypatch.setenv(name, variables.get(name, ""))
    assert language() == expected


@pytest.mark.parametrize(("langid", "expected"), [(0x0804, "zh"), (0x0404, "zh"), (0x0409, "en")])
def test_on_windows_it_follows_the_display_language(monkeypatch, langid, expected):
    from types import SimpleNamespace

    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    kernel32 = SimpleNamespace(GetUserDefaultUILanguage=lambda: langid)
    monkeypatch.setattr("ctypes.windll", SimpleNamespace(kernel32=kernel32), raising=False)
    monkeypatch.setattr("zhaiyao.i18n.sys", SimpleNamespace(platform="win32"))
    assert language() == expected


def test_a_block_has_its_own_language_and_advice():
    def message():
        return join_sentences(count_of(2000, "row"), name_rows([3, 8]), advice("--sheet", "menu"))

    with using_language("zh", on_page=True):
        assert message() == "2,000 行第 3、8 行menu"
    assert message() == "2,000 rows rows 3, 8 --sheet"
