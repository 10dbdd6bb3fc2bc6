from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remora import clock
from remora.clock import MINUTE
from remora.errors import Invalid
from remora.pages.page import Page, Settings
from remora.pages.triggers import due_at, read_trigger

PAGE = Page(project_id="p", id="g", name="n", question="q", created_at=0)
times = st.integers(1, 4_000_000_000_000)
pages = st.builds(
    lambda checked, called, consolidated: replace(
        PAGE, checked_at=checked, called_at=called, consolidated_at=consolidated
    ),
    *[st.none() | times] * 3,
)


@given(times, st.integers(0, 59), st.integers(0, 23))
def test_a_daily_cron_is_due_at_its_next_time_in_utc(checked, minute, hour):
    due = due_at(replace(PAGE, checked_at=checked), Settings(trigger=f"{minute} {hour} * * *"), calls_model=False)
    assert checked < due <= checked + clock.DAY
    assert due % clock.DAY == hour * clock.HOUR + minute * MINUTE


@given(pages, st.sampled_from(["consolidation", "* * * * *", "0 3 * * 1"]), st.integers(0, 10_000))
def test_the_interval_only_ever_delays_a_call(page, trigger, interval):
    settings = Settings(trigger=trigger, interval=interval)
    free, paid = (due_at(page, settings, calls_model=calls) for calls in (False, True))
    assert (free is None) == (paid is None)
    if paid is not None and page.called_at:
        assert paid >= max(free, page.called_at + interval * MINUTE)
        assert paid in (free, page.called_at + interval * MINUTE)


@given(pages, times, st.sampled_from(["consolidation", "*/5 * * * *"]))
def test_one_look_answers_every_trigger_that_was_missed(page, later, trigger):
    now = max(later, page.consolidated_at or 0)
    due = due_at(replace(page, checked_at=now), Settings(trigger=trigger), calls_model=True)
    assert due is None or due > now


@given(pages)
def test_manual_and_switched_off_pages_are_never_due(page):
    assert due_at(page, Settings(trigger="manual"), calls_model=False) is None
    assert due_at(replace(page, enabled=False), Settings(trigger="* * * * *"), calls_model=False) is None


@given(st.lists(st.text("0123456789*/,-#lmon²", min_size=1, max_size=4) | st.just("*"), min_size=4, max_size=6))
def test_any_trigger_is_refused_or_comes_due(fields):
    try:
        trigger = read_trigger(" ".join(fields))
    except Invalid:
        return
    assert due_at(replace(PAGE, checked_at=clock.now()), Settings(trigger=trigger), calls_model=False) > clock.now()


@pytest.mark.parametrize("text", ["0 0 30 2 *", "* * * * * *", "@daily", "61 * * * *", "*/0 * * * *"])
def test_a_cron_that_is_not_five_sound_fields_is_refused(text):
    with pytest.raises(Invalid, match="five-field"):
        read_trigger(text)
