"""When a page is refreshed by itself."""

from remora import clock
from remora.errors import Invalid
from remora.pages.page import CONSOLIDATION, MANUAL, Page, Settings


def read_trigger(text: str) -> str:
    trigger = " ".join(text.casefold().split())
    if trigger not in (MANUAL, CONSOLIDATION) and (len(trigger.split()) != 5 or not _tick_after(trigger, clock.now())):
        raise Invalid(
            f"trigger: {text!r} is not {MANUAL}, {CONSOLIDATION}, or a five-field cron in UTC such as '0 3 * * *'."
        )
    return trigger


def due_at(page: Page, settings: Settings, *, calls_model: bool) -> int | None:
    """None while nothing has set it off. Ticks that were missed count as one."""
    if settings.trigger == MANUAL or not page.active:
        return None
    if settings.trigger == CONSOLIDATION:
        unanswered = page.consolidated_at is not None and page.consolidated_at > (page.checked_at or 0)
        due = page.consolidated_at if unanswered else None
    else:
        due = _tick_after(settings.trigger, page.checked_at or page.created_at)
    if due is not None and calls_model and page.called_at is not None:
        return max(due, page.called_at + settings.interval * clock.MINUTE)
    return due


def _tick_after(cron: str, time: int) -> int | None:
    from cronsim import CronSim, CronSimError

    try:
        return clock.to_millis(next(CronSim(cron, clock.to_datetime(time))))
    except (CronSimError, StopIteration, ValueError):
        return None
