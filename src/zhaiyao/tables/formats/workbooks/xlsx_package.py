"""The parts (zip members) of an xlsx file, and cell references such as B7."""

import io
import posixpath
import re
import zipfile
from functools import cache
from typing import Any

from lxml import etree

WORKBOOK = "xl/workbook.xml"
RELATIONS = "xl/_rels/workbook.xml.rels"


class Package(zipfile.ZipFile):
    """An xlsx file in memory."""

    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))
        self._names = {name.lower().replace("\\", "/"): name for name in self.namelist()}

    def part(self, name: str) -> bytes:
        """Return a part's bytes, ignoring the name's letter case. A missing part is empty."""
        stored_name = self._names.get(name.lower())
        return self.read(stored_name) if stored_name else b""

    def tree(self, name: str) -> Any:
        """Return the root element of a part."""
        return etree.fromstring(
            self.part(name), etree.XMLParser(resolve_entities=False, huge_tree=True)
        )

    def sheet_path(self, name: str) -> str:
        """Return the name of the part that contains a sheet."""
        (sheet,) = (s for s in self.tree(WORKBOOK).iter("{*}sheet") if s.get("name") == name)
        (key,) = (value for field, value in sheet.items() if field.endswith("}id"))
        (target,) = (link.get("Target") for link in self.tree(RELATIONS) if link.get("Id") == key)
        return self._resolve("xl", target)

    def related(self, part: str, kind: str) -> list[str]:
        """Return the names of the parts of some kind, such as "table", that a part links to."""
        folder, name = posixpath.split(part)
        relations = f"{folder}/_rels/{name}.rels"
        links = self.tree(relations) if self.part(relations) else []
        targets = (link.get("Target") for link in links if link.get("Type").endswith(f"/{kind}"))
        return [self._resolve(folder, target) for target in targets]

    def _resolve(self, folder: str, target: str) -> str:
        return self._names[posixpath.normpath(posixpath.join("/", folder, target))[1:].lower()]


def parse_reference(reference: str) -> tuple[int, int]:
    """Return the row and the column, both from 1, of a cell such as B7."""
    letters, digits = re.findall(r"([A-Z]+)(\d+)", reference.upper())[0]
    return int(digits), _column_number(letters)


def column_letters(number: int) -> str:
    """Return A for 1, and AA for 27."""
    before, last = divmod(number - 1, 26)
    return (column_letters(before) if before else "") + chr(ord("A") + last)


@cache
def _column_number(letters: str) -> int:
    return 26 * _column_number(letters[:-1]) + ord(letters[-1]) - ord("A") + 1 if letters else 0
