"""What would be sent to a large language model, and what a teacher has contributed."""

from dataclasses import dataclass, field
from pathlib import Path

from zhaiyao.errors import count_of
from zhaiyao.i18n import _, advice, join_sentences
from zhaiyao.results.outputs import Prediction
from zhaiyao.results.scores import Scores


@dataclass(frozen=True, kw_only=True)
class Sending:
    """What an `llm:` model would send, and where. `str` says it in the user's language.

    Attributes:
        is_local: whether the host is this computer.
        rows: the distinct rows to send, which leaves out those that are `answered` already.
        examples: the distinct labelled rows that go with them.
        tokens: an estimate for all the prompts, without the replies.
        cache: where the replies are kept, unless the cache is turned off.
    """

    model: str
    host: str
    is_local: bool
    is_encrypted: bool
    rows: int
    examples: int
    tokens: int
    answered: int
    cache: Path | None

    def __str__(self) -> str:
        names = {"rows": count_of(self.rows, "row"), "model": self.model, "host": self.host}
        saved = _("The saved replies to {rows} are reused.", rows=count_of(self.answered, "row"))
        if not self.rows:
            return join_sentences(_("Nothing needs to be sent to {host}.", host=self.host), saved)
        tokens = count_of(round(self.tokens, min(2 - len(str(self.tokens)), 0)), "token")
        if self.examples:
            what = _(
                "To be sent to {model} at {host}: {rows}, and as examples {examples} that you "
                "labelled, about {tokens} in all.",
                examples=count_of(self.examples, "row"),
                tokens=tokens,
                **names,
            )
        else:
            what = _(
                "To be sent to {model} at {host}: {rows}, about {tokens}.", tokens=tokens, **names
            )
        return join_sentences(what, self._route, saved if self.answered else "", self._keeping)

    @property
    def _route(self) -> str:
        if self.is_local:
            return _("That is this computer.")
        if self.is_encrypted:
            return _("They leave this computer.")
        return _("They leave this computer, unencrypted.")

    @property
    def _keeping(self) -> str:
        if not self.cache:
            return _("The cache is turned off, so another run would send them again.")
        return advice(
            _("The replies are kept in {folder} until `zhaiyao cache --clear`.", folder=self.cache),
            on_page=_("The replies are kept on this computer, so none is paid for twice."),
        )


@dataclass(frozen=True)
class Labels:
    """A teacher's outputs by row number: those that passed the checks, and those that did not.

    A dropped one's `reasons` say why.
    """

    kept: dict[int, Prediction] = field(repr=False)
    dropped: dict[int, Prediction] = field(repr=False)


@dataclass(frozen=True)
class Teaching:
    """A teacher's part in `fill`.

    Attributes:
        is_agreement: no person labelled any rows, so the student's validation scores measure only
            its agreement with the teacher.
        scores: otherwise the teacher's own, on the person's rows that the student was scored on.
    """

    teacher: str
    labels: Labels
    is_agreement: bool
    scores: Scores | None = None
