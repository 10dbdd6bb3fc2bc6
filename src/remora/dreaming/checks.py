"""What a model's conclusion has to pass, whatever the model says about it."""

from collections.abc import Sequence

from sqlalchemy import Connection

from remora import clock
from remora.archive.showings import shown
from remora.errors import Refused
from remora.facts.claims import stems_of, terms_of
from remora.facts.fact import Authority, Fact, duplicates_of
from remora.screening.blocks import one_line
from remora.screening.patterns import HAN, lazy
from remora.screening.screen import screen_statement
from remora.search.overlap import share_within, words_of
from remora.settings import Settings

_CHINESE = lazy(f"[{HAN}]")
_ECHO_SHARE = 0.6


def screened(text: str, settings: Settings, most_chars: int) -> str | None:
    try:
        text = one_line(screen_statement(text, settings))
    except Refused:
        return None
    return text if len(text) <= most_chars else None


def independent(connection: Connection, cited: Sequence[Fact]) -> list[Fact]:
    """Each statement once, and none in which an assistant only repeats one that memory had shown it."""
    distinct = {fact.fingerprint: fact for fact in sorted(cited, key=lambda fact: fact.authority)}.values()
    return [fact for fact in distinct if not any(_echoes(connection, fact, other) for other in distinct)]


def _echoes(connection: Connection, fact: Fact, other: Fact) -> bool:
    if fact.authority >= Authority.USER or fact.session is None or other.recorded_at >= fact.recorded_at:
        return False
    alike = share_within(words_of(other.text), words_of(fact.text)) >= _ECHO_SHARE
    if not alike or not _literals(fact.text) <= _stems(other.text):
        return False
    same = (each.id for each in duplicates_of(connection, other))
    return not shown(connection, fact.project_id, fact.session).isdisjoint(same)


def is_grounded(text: str, evidence: Sequence[Fact]) -> bool:
    """It is about its evidence and in its language, and has no name or number from anywhere else."""
    said = "\n".join(fact.text for fact in evidence)
    days = (clock.to_datetime(fact.time).astimezone() for fact in evidence)
    # It may count and date its evidence.
    allowed = " ".join([*(f"{day:%Y %m %d %B %A} {day.month} {day.day}" for day in days), str(len(evidence))])
    languages = {bool(_CHINESE().search(fact.text)) for fact in evidence}
    return (
        bool(_CHINESE().search(text)) in languages
        and bool(words_of(text) & words_of(said))
        and _literals(text) <= _stems(f"{said}\n{allowed}")
    )


def borrows(text: str, evidence: Sequence[Fact], shown_too: Sequence[Fact]) -> bool:
    """Whether it repeats a fact that it does not cite. Forgetting that fact would then leave it standing."""
    cited, words = words_of("\n".join(fact.text for fact in evidence)), words_of(text)
    own_words = (words_of(fact.text) - cited for fact in shown_too)
    return any(share_within(own, words) >= _ECHO_SHARE for own in own_words)


def _literals(text: str) -> set[str]:
    """Numbers, names and identifiers. A Chinese numeral is as often part of a word."""
    terms = terms_of(text)
    return {term.stem for term in terms if term.exact and (not term.stem.isdigit() or term.stem in text)}


def _stems(text: str) -> set[str]:
    return stems_of(terms_of(text))
