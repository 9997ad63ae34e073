"""Bring the Chinese catalogue up to date with the code, and compile it: `make messages`."""

from io import BytesIO
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

PACKAGE = Path(__file__).parents[1] / "src/zhaiyao"
PO_FILE = PACKAGE / "locale/zh/LC_MESSAGES/zhaiyao.po"
MO_FILE = PO_FILE.with_suffix(".mo")

_EXTRACTORS = [("**.py", "python"), ("**.html", "jinja2"), ("**.js", "javascript")]
_OPTIONS = {"**.html": {"silent": "false"}, "**.js": {"parse_template_string": True}}


def read_catalog() -> Catalog:
    with PO_FILE.open("rb") as file:
        return read_po(file, abort_invalid=True)


def extract_messages() -> Catalog:
    """Return the messages that the code, the templates and the pages mark for translation."""
    template = Catalog()
    for file, line, message, _, context in extract_from_dir(PACKAGE, _EXTRACTORS, _OPTIONS):
        template.add(message, locations=[(file, line)], context=context)
    return template


def compiled(catalog: Catalog) -> bytes:
    write_mo(buffer := BytesIO(), catalog)
    return buffer.getvalue()


def save(catalog: Catalog) -> None:
    for message in catalog:
        message.flags.discard("python-format")  # Babel takes "95% interval" for a printf format
    with PO_FILE.open("wb") as file:
        write_po(file, catalog, width=100, ignore_obsolete=True, include_lineno=False)
    MO_FILE.write_bytes(compiled(read_catalog()))


def updated_catalog() -> Catalog:
    catalog = read_catalog()
    catalog.update(extract_messages(), no_fuzzy_matching=True, update_creation_date=False)
    return catalog


if __name__ == "__main__":
    save(updated_catalog())
