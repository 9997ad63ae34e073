"""What requests and responses hold, and the most that a request may ask for."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from zhaiyao.config.settings import decoding_options
from zhaiyao.results import Finding, Part
from zhaiyao.tables.cells import joined_text

MAX_BODY = 2 * 2**20  # bytes
MAX_UPLOAD = 20 * 2**20
MAX_TEXTS, MAX_TRACED, MAX_TABLE_ROWS = 256, 4, 100_000
MAX_CHARACTERS = 100_000
MAX_WIDTH, MAX_LENGTH, MAX_TERMS = 16, 1024, 8
MAX_UNPACKED, MAX_TABLE_CELLS = 128 * 10**6, 5 * 10**6  # bytes, and cells
MAX_QUEUED = 2048  # rows that wait
MAX_TABLES, MAX_SMALL_TABLES, SMALL_TABLE = (
    2,
    16,
    2000,
)  # that are worked on, and a small one's rows
MAX_ARRIVING = 16 * MAX_UPLOAD  # bytes of the bodies of all open requests
READ_TIMEOUT, SLOWEST = (
    10,
    16_000,
)  # seconds of silence within a body, and bytes a second after those


def _as_read(value: object) -> object:
    return joined_text(value) if value is None or isinstance(value, str) else value


Text = Annotated[str, Field(max_length=MAX_CHARACTERS), BeforeValidator(_as_read)]


_OPTION_LIMITS: dict[str, dict[str, Any]] = {
    **{name: {"le": MAX_WIDTH} for name in ("beam", "consensus")},
    **{name: {"le": MAX_LENGTH} for name in ("min_length", "max_length")},
    **{name: {"max_length": MAX_TERMS} for name in ("keep", "ban")},
}
_OPTION_FIELDS: dict[str, Any] = {
    name: (kind, Field(None, description=description, **_OPTION_LIMITS.get(name, {})))
    for name, (kind, description) in decoding_options().items()
    if name != "batch_size"  # the server forms its own batches
}


class Options(create_model("DecodingOptions", **_OPTION_FIELDS)):  # type: ignore[misc]
    """Decoding settings. Those left out are the model's own."""

    model_config = ConfigDict(extra="forbid")

    @property
    def decoding(self) -> dict[str, Any]:
        return dict(self.model_dump(include=set(_OPTION_FIELDS), exclude_none=True))


class PredictRequest(Options):
    texts: list[Text] = Field(max_length=MAX_TEXTS)
    n_best: int = Field(1, ge=1, le=MAX_WIDTH, description="Outputs for each text, in `details`.")
    details: bool = Field(False, description="Add each output's confidence and new numbers.")
    trace: bool = Field(False, description="Add where each part of an output came from.")


class Output(BaseModel):
    text: str
    confidence: float | None
    not_in_source: list[str]
    parts: list[Part] | None = None


class Details(BaseModel):
    outputs: list[Output] = Field(description="Best first.")
    source: str | None = Field(None, description="The text as it was read. Links point into it.")


class RowWarning(BaseModel):
    """What the command would warn of."""

    kind: str
    message: str
    rows: list[int] = Field(description="From 1: the texts' places, or the rows of a table's file.")

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(kind=finding.kind, message=str(finding), rows=finding.rows)


class PredictResponse(BaseModel):
    predictions: list[str]
    unmet: list[int] | None = Field(None, description="Texts, from 0, that break keep or ban.")
    warnings: list[RowWarning] | None = None
    details: list[Details] | None = None


class TableQuery(Options):
    name: str = Field(max_length=255, description="The upload's name, which gives its format.")
    source: list[str] = Field([], max_length=32, description="Columns, by number or else name.")
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    header_row: int | None = Field(None, ge=1, le=MAX_TABLE_ROWS)
    confidence: bool = Field(False, description="Add the columns of `predict --confidence`.")


class TablePreview(BaseModel):
    """If the sheet has to be chosen first, only `sheets` is filled."""

    sheets: list[str]
    sheet: str | None = None
    columns: list[str] = []
    source: list[int] = Field([], description="The columns that were recognised, from 1.")
    rows: int = 0
    first_rows: list[list[str]] = []
