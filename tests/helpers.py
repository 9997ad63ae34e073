"""What several test modules share, besides the fixtures in conftest.py."""

from zhaiyao.config.resolving import UserSettings, resolve


def settings_of(preset=None, config=None, overrides=None, derived=()):
    return resolve(UserSettings(preset, config, overrides or {}), derived=derived)
