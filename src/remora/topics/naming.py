"""Screening for names and notes."""

from remora.screening.blocks import one_line
from remora.screening.screen import screen_statement
from remora.settings import Settings


def screen_remark(text: str, settings: Settings) -> str:
    """As for a statement, except that "test" or "done" is a fair name or note."""
    return one_line(screen_statement(text, settings.model_copy(update={"screen_trivia": False})))
