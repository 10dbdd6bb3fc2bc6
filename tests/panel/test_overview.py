import pytest

from remora import clock
from remora.errors import NotFound
from remora.hosts.dsh.install import Dsh
from remora.hosts.sightings import note_sighting
from remora.jobs.tables import jobs
from remora.store.database import put


def fail_job(app, kind):
    with app.db.write() as connection:
        put(connection, jobs, kind=kind, key="", run_at=None, requests=1, attempts=5, error="disk full")


def test_activity_counts_by_the_askers_own_day(owner, fake_clock):
    fake_clock.set("2026-03-10T09:00+08:00")
    times = ("2026-03-09T23:59+08:00", "2026-03-10T00:01+08:00", "2026-03-10T08:30+08:00", "2026-03-01T08:30+08:00")
    owner.ingest(
        session="s", messages=[{"key": time, "role": "user", "text": "Deploy it", "time": time} for time in times]
    )
    owner.store(text="Deploys happen on Tuesdays")
    assert owner.activity(days=2, zone="Asia/Shanghai")["days"] == [
        {"day": "2026-03-09", "messages": 1, "facts": 0},
        {"day": "2026-03-10", "messages": 2, "facts": 1},
    ]


def test_a_failed_job_is_the_bars_warning_until_it_is_retried(app, owner):
    fail_job(app, "fade")
    assert (owner.glance()["trouble"], owner.list_jobs()["failed"][0]["error"]) == ("jobs", "disk full")
    owner.retry_job(kind="fade")
    assert (owner.glance()["trouble"], owner.list_jobs()["due"]["fade"]) == (None, 1)
    with pytest.raises(NotFound):
        owner.retry_job(kind="fade")


def test_the_review_count_follows_changes_and_the_clock(owner, agent, fake_clock):
    owner.add_rule(text="Freeze the schema for the release", valid_to="in 2 days")
    assert owner.glance()["to_review"] == 0
    agent.rule(action="propose", text="Run the migration tests before every merge")
    assert owner.glance()["to_review"] == 1
    fake_clock.now += 4 * clock.DAY
    assert owner.glance()["to_review"] == 2


def test_hosts_show_what_is_mounted_and_what_has_drifted(app, owner, home):
    Dsh().install(home)
    note_sighting(app, "dsh", "web", "0.0.1")
    (Dsh().root / "profiles" / "sdk" / "node_modules" / "dsh-remora" / "index.js").unlink()
    states = {each["place"]: each["state"] for each in owner.list_hosts()["hosts"][0]["places"]}
    assert [states[place] for place in ("web", "sdk", "headless")] == ["drifted", "unmounted", "unseen"]


def test_a_logs_tail_is_bounded_and_holds_no_secret(owner, home):
    key = "sk-" + "a1B2c3D4" * 4
    home.log.write_text("early\n" * 50_000 + f"Authorization: Bearer {key}\n失败\n", encoding="utf-8")
    assert owner.log_tail(lines=2)["lines"] == ["Authorization: Bearer [redacted]", "失败"]
