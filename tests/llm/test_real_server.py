"""The endpoint route against llama.cpp, with a model far too small for the work."""

import shutil
from dataclasses import replace

import pytest

from remora.jobs.worker import Worker
from remora.llm import BadReply, available, complete
from remora.reasoning.extraction.prompts import EXTRACT
from remora.search.overlap import words_of
from tests.llm.small_model import serving, write_gguf

KEY = "key-for-the-local-server"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if not (program := shutil.which("llama-server")):
        pytest.skip("needs llama-server, from llama.cpp")
    weights = tmp_path_factory.mktemp("llama") / "small.gguf"
    write_gguf(weights)
    with serving(program, weights, KEY) as url:
        yield url


def test_a_wrong_key_is_named_and_the_right_one_is_answered(owner, url):
    owner.use_model(provider=url, model="small", key="wrong")
    assert "401" in owner.try_model()["detail"]
    owner.use_model(provider=url, key=KEY)
    assert owner.try_model()["ok"]
    [usage] = owner.usage()["usage"]
    assert (usage["calls"], usage["failed"]) == (2, 1)
    assert usage["input"] > 30 and usage["output"] > 0


def test_a_text_too_long_for_the_model_is_no_outage(app, owner, url):
    owner.use_model(provider=url, model="small", key=KEY)
    with pytest.raises(BadReply, match="400"):
        complete(app, EXTRACT, "The queue is drained at night. " * 300)
    assert available(app)


def test_its_poor_replies_harm_nothing(app, owner, url, monkeypatch):
    # It rambles to any limit, at a few tokens a second.
    monkeypatch.setattr("remora.reasoning.extraction.jobs.EXTRACT", replace(EXTRACT, max_tokens=100))
    stored = owner.store(text="The API uses Postgres", subject="api database")["fact"]
    owner.use_model(provider=url, model="small", key=KEY)
    said = ["The API uses Redis for caching.", "灰度发布前要先备份数据库。"]
    for text in said:
        owner.says(text, session=text)
    Worker(app).drain()
    facts, progress = owner.list_facts()["facts"], owner.extraction_status()
    assert stored in facts
    assert all(words_of(fact["text"]) & words_of(" ".join(said)) for fact in facts)
    assert (progress["waiting"], owner.status()["pending"]) == (0, 0)
    [usage] = [row for row in owner.usage()["usage"] if row["purpose"] == "extract"]
    assert len(said) <= usage["calls"] <= 2 * len(said)
    assert usage["output"] > 0 and usage["cached"] > 0
    assert said[1] in owner.finds("备份")
