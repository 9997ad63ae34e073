from pathlib import Path

import zhaiyao
from zhaiyao.store.checkpoint import read_checkpoint


def test_a_checkpoint_knows_its_rows_by_the_checksum_that_was_released(tiny):
    zhaiyao.train([(f"第{i}条记录", f"第{i}条") for i in range(20)], "m", steps=1, settings=tiny)
    assert read_checkpoint(Path("m"))["rows"].startswith("759410b2a2976244")
