"""Results as HTML, for a notebook. The report is built from the same templates."""

from functools import cache
from typing import TYPE_CHECKING

from zhaiyao.errors import count_of
from zhaiyao.i18n import _, language
from zhaiyao.results.labels import (
    STOPPED,
    length_label,
    score_meaning,
    score_name,
    system_name,
    unit_name,
)

if TYPE_CHECKING:
    import jinja2


class Displayed:
    """A result that a notebook shows as tables and charts."""

    def _repr_html_(self) -> str:
        return as_html(self)


def as_html(result: Displayed) -> str:
    """Return the tables and charts of scores, a training run, a check or a comparison as HTML."""
    return (
        templates().get_template("notebook.html").render(result=result, kind=type(result).__name__)
    )


@cache
def templates() -> "jinja2.Environment":
    """Return the Jinja environment of `templates/`. Jinja and NumPy are imported on first use."""
    import jinja2

    from zhaiyao.results.charts import loss_chart, losses_chart, score_chart

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        _=_,
        language=language,
        count_of=count_of,
        score_name=score_name,
        score_meaning=score_meaning,
        system_name=system_name,
        unit_name=unit_name,
        length_label=length_label,
        STOPPED=STOPPED,
        loss_chart=loss_chart,
        losses_chart=losses_chart,
        score_chart=score_chart,
    )
    environment.filters["count"] = "{:,}".format
    return environment
