from pathlib import Path

import pytest

from zhaiyao import InputError
from zhaiyao.io.atomic import atomic_write


def test_a_failed_write_leaves_the_old_file_and_no_litter():
    def write(text, error=None):
        with atomic_write(Path("out")) as temporary:
            temporary.write_text(text)
            if error:
                raise error

    write("old")
    with pytest.raises(InputError, match="No space"):
        write("new", OSError(28, "No space left on device"))
    assert Path("out").read_text() == "old"
    assert [path.name for path in Path().iterdir()] == ["out"]
