"""The schemas of requests and responses, and the limits on a request."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from zhaiyao.config.settings import decoding_options
from zhaiyao.results import Finding, Part
from zhaiyao.tables.cells import joined_text
from zhaiyao.text.units import Unit

MAX_BODY = 2 * 2**20  # bytes
MAX_UPLOAD = 20 * 2**20  # bytes of a table
MAX_UNPACKED = 128 * 10**6  # bytes of a table once it is decompressed
MAX_TABLE_ROWS = 100_000
MAX_CELLS = 5 * 10**6
MAX_FILE_NAME = 255  # characters
MAX_SOURCE_COLUMNS = 32
MAX_TEXTS = 256
MAX_TRACED = 4  # texts in a request with `trace`
MAX_CHARACTERS = 100_000  # in one text
MAX_HYPOTHESES = 16  # for `beam`, `consensus` and `n_best`
MAX_LENGTH = 1024  # for `min_length` and `max_length`
MAX_TERMS = 8  # to keep, and to ban
MAX_QUEUED = 2048  # rows that are waiting


def _normalize(value: object) -> object:
    """Clean a text as a table's cell would be, and read null as blank."""
    return joined_text(value) if value is None or isinstance(value, str) else value


Text = Annotated[str, Field(max_length=MAX_CHARACTERS), BeforeValidator(_normalize)]


_OPTION_LIMITS: dict[str, dict[str, Any]] = {
    "beam": {"le": MAX_HYPOTHESES},
    "consensus": {"le": MAX_HYPOTHESES},
    "min_length": {"le": MAX_LENGTH},
    "max_length": {"le": MAX_LENGTH},
    "keep": {"max_length": MAX_TERMS},
    "ban": {"max_length": MAX_TERMS},
}
_OPTION_FIELDS: dict[str, Any] = {
    name: (kind, Field(None, description=description, **_OPTION_LIMITS.get(name, {})))
    for name, (kind, description) in decoding_options().items()
    if name != "batch_size"  # the server forms its own batches
}


class Options(create_model("DecodingOptions", **_OPTION_FIELDS)):  # type: ignore[misc]
    """Decoding settings. Any that are omitted keep the model's defaults."""

    model_config = ConfigDict(extra="forbid")

    natural_lengths: bool = Field(
        False, description="The lengths count characters of Chinese, or words, and not tokens."
    )

    @property
    def decoding(self) -> dict[str, Any]:
        return dict(self.model_dump(include=set(_OPTION_FIELDS), exclude_none=True))


class PredictRequest(Options):
    texts: list[Text] = Field(max_length=MAX_TEXTS)
    n_best: int = Field(
        1, ge=1, le=MAX_HYPOTHESES, description="Outputs for each text, in `details`."
    )
    details: bool = Field(False, description="Add each output's confidence and reasons for review.")
    trace: bool = Field(False, description="Add each output's alignment with its source.")


class Output(BaseModel):
    text: str
    confidence: float | None
    not_in_source: list[str]
    review: list[str]
    parts: list[Part] | None = None
    length: int | None = Field(None, description="In `unit`s, without a language model's prompt.")
    unit: Unit | None = None
    notes: list[str] | None = Field(None, description="`review`, with the causes spelt out.")


class Details(BaseModel):
    outputs: list[Output] = Field(description="Best first.")
    source: str | None = Field(None, description="The text as it was read. Links point into it.")


class RowWarning(BaseModel):
    """A warning that the command line would print."""

    kind: str
    message: str
    rows: list[int] = Field(description="From 1: indices of texts, or rows of a table's file.")


def warnings_field(findings: list[Finding]) -> dict[str, Any]:
    """Return `{"warnings": [...]}` in the form of `RowWarning`, or `{}` if there are none."""
    warnings = [{"kind": f.kind, "message": str(f), "rows": f.rows} for f in findings]
    return {"warnings": warnings} if warnings else {}


class PredictResponse(BaseModel):
    predictions: list[str]
    unmet: list[int] | None = Field(None, description="Indices from 0 that violate keep or ban.")
    warnings: list[RowWarning] | None = None
    details: list[Details] | None = None


class TableQuery(Options):
    name: str = Field(
        max_length=MAX_FILE_NAME, description="The upload's name, which gives its format."
    )
    source: list[str] = Field(
        [], max_length=MAX_SOURCE_COLUMNS, description="Columns, by number or else name."
    )
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    header_row: int | None = Field(None, ge=1, le=MAX_TABLE_ROWS)
    confidence: bool = Field(False, description="Add the columns of `predict --confidence`.")


class TablePreview(BaseModel):
    """If the sheet has to be chosen first, only `sheets` is filled."""

    sheets: list[str]
    sheet: str | None = None
    is_grid: bool = Field(True, description="Whether its format can have a header row.")
    header_row: int | None = Field(None, description="From 1, or null if it has none.")
    columns: list[str] = []
    source: list[int] = Field([], description="The columns that were recognised, from 1.")
    target: list[int] = Field([], description="The same for summaries, in the workbench.")
    rows: int = 0
    first_rows: list[list[str]] = []
