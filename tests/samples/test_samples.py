"""What a release stored opens whole in every later one. Mend the code or add a migration; leave the sample alone."""

import gzip
import json
import os

import pytest

from remora.jobs.worker import Worker
from tests.samples.make import FOLDER, caller, exported, make, unpack

pytestmark = pytest.mark.sqlite
RELEASES = sorted(file.name for file in FOLDER.glob("*.json.gz"))


def as_far_as(then, now):
    """Today's reply, less the fields that were added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: as_far_as(then[name], now[name]) for name in then if name in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def strings(value):
    if isinstance(value, dict | list):
        return {text for each in (value.values() if isinstance(value, dict) else value) for text in strings(each)}
    return {value} if isinstance(value, str) else set()


def check(sample, app, tmp_path):
    for person, name, body, then in sample["answers"]:
        assert as_far_as(then, getattr(caller(app, person), name)(**body)) == then, (person, name, body)

    owner, export = caller(app, None), exported(app, tmp_path / "export.json")
    assert set(sample["texts"]) <= strings(json.loads(export))
    assert app.settings.recall_chars == 900

    Worker(app).drain()
    assert "证书昨晚已经续期了，繁體字和 🐟 也要原样保存。" in owner.finds("繁體字")
    assert owner.finds("测试 运行", kinds=["fact"]) == ["测试用 Vitest 运行"]
    assert "对账脚本每晚两点运行" in caller(app, "developer").finds("对账脚本")
    assert "对账脚本每晚两点运行" not in owner.finds("对账脚本")
    assert "旧机房" not in export
    assert owner.says("这句不该留下", session="private")["capture_off"]
    assert "仓库的门禁编号换了" not in owner.finds("门禁编号")
    owner.unforget(id=owner.forgotten()["forgotten"][0]["id"])
    assert "仓库的门禁编号换了" in owner.finds("门禁编号")
    owner.store(text="升级之后还能写入")
    assert "升级之后还能写入" in owner.finds("升级")


@pytest.fixture(params=RELEASES)
def stored(request, fake_clock):
    sample = json.loads(gzip.decompress((FOLDER / request.param).read_bytes()))
    fake_clock.now = sample["time"]
    return sample


def test_a_sample_is_stored():
    assert RELEASES


def test_a_releases_home_opens_whole(stored, home, tmp_path):
    with unpack(stored, home) as app:
        check(stored, app, tmp_path)


def test_a_releases_export_imports_whole(stored, app, tmp_path):
    (file := tmp_path / "old.json").write_text(stored["export"], encoding="utf-8")
    caller(app, None).import_json(path=str(file))
    assert set(stored["texts"]) <= strings(json.loads(exported(app, tmp_path / "new.json")))
    assert "测试用 Vitest 运行" in caller(app, None).finds("测试")


@pytest.mark.skipif(os.name == "nt", reason="a sample has POSIX paths")
def test_the_next_sample_would_fill_every_table_and_hold_no_path_of_its_maker(tmp_path, monkeypatch):
    assert tmp_path.name not in str(make(tmp_path / "maker", monkeypatch))
