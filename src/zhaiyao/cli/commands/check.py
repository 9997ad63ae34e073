"""`zhaiyao check`."""

import zhaiyao
from zhaiyao.cli.options import (
    Config,
    DataFiles,
    Json,
    PairOptions,
    SettingsOptions,
    ValidOptions,
    as_data,
)
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_checked, show_json


def check(
    data: DataFiles,
    /,
    *,
    json: Json = False,
    config: Config = None,
    settings: SettingsOptions = SettingsOptions(),
    table: PairOptions = PairOptions(),
    valid: ValidOptions = ValidOptions(),
) -> None:
    """Run `zhaiyao check`, whose description is in `cli/main.py`."""
    options = settings.keywords | vars(table) | vars(valid)
    with progress_shown() as on_progress:
        result = zhaiyao.check(as_data(data), config=config, on_progress=on_progress, **options)
    (show_json if json else show_checked)(result)
