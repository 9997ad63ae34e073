"""What several test modules share, besides the fixtures in conftest.py."""

from pathlib import Path

from lxml import html

from zhaiyao.config.resolving import UserSettings, resolve

SAVED_MODELS = Path(__file__).parents[1] / "saved_models"


def settings_of(preset=None, config=None, overrides=None, derived=()):
    return resolve(UserSettings(preset, config, overrides or {}), derived=derived)


def page_of(path):
    """Return the root element of an HTML file."""
    return html.fromstring(Path(path).read_text("utf-8"))


def held_out(model):
    """Return the hashes of the sources that a model was validated on."""
    return set(model.seen.held_out.tolist())
