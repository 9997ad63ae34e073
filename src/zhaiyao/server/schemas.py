"""What requests and responses hold, and the most that a request may ask for."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from zhaiyao.config import DecodingSettings, Term
from zhaiyao.data.cells import joined_text
from zhaiyao.results import Part

MAX_BODY = 2 * 2**20  # bytes
MAX_UPLOAD = 20 * 2**20
MAX_TEXTS, MAX_TRACED, MAX_TABLE_ROWS = 256, 4, 100_000
MAX_CHARACTERS = 100_000
MAX_WIDTH, MAX_LENGTH, MAX_TERMS = 16, 1024, 8
MAX_QUEUED, MAX_TABLES = 2048, 2  # rows that wait, and tables that are worked on


def _as_read(value: object) -> object:
    return joined_text(value) if value is None or isinstance(value, str) else value


Text = Annotated[str, Field(max_length=MAX_CHARACTERS), BeforeValidator(_as_read)]


def _setting(name: str, **limits: Any) -> Any:
    return Field(None, description=DecodingSettings.model_fields[name].description, **limits)


class Options(BaseModel):
    """Decoding settings. Those left out are the model's own."""

    model_config = ConfigDict(extra="forbid")

    beam: int | None = _setting("beam", le=MAX_WIDTH)
    consensus: int | None = _setting("consensus", le=MAX_WIDTH)
    temperature: float | None = _setting("temperature")
    top_k: int | None = _setting("top_k")
    top_p: float | None = _setting("top_p")
    seed: int | None = _setting("seed")
    min_length: int | None = _setting("min_length", le=MAX_LENGTH)
    max_length: int | None = _setting("max_length", le=MAX_LENGTH)
    length_penalty: float | None = _setting("length_penalty")
    no_repeat_ngram: int | None = _setting("no_repeat_ngram")
    whole_codes: bool | None = _setting("whole_codes")
    keep: list[Term] | None = _setting("keep", max_length=MAX_TERMS)
    ban: list[Term] | None = _setting("ban", max_length=MAX_TERMS)

    @property
    def decoding(self) -> dict[str, Any]:
        return self.model_dump(include=set(Options.model_fields), exclude_none=True)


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


class PredictResponse(BaseModel):
    predictions: list[str]
    unmet: list[int] | None = Field(None, description="Texts, from 0, that break keep or ban.")
    details: list[Details] | None = None


class TableQuery(Options):
    name: str = Field(max_length=255, description="The upload's name, which gives its format.")
    source: list[str] = Field([], max_length=32, description="Columns, by name or number.")
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    confidence: bool = Field(False, description="Add the columns of `predict --confidence`.")


class TablePreview(BaseModel):
    """If the sheet has to be chosen first, only `sheets` is filled."""

    sheets: list[str]
    sheet: str | None = None
    columns: list[str] = []
    source: list[int] = Field([], description="The columns that were recognised, from 1.")
    rows: int = 0
    first_rows: list[list[str]] = []
