"""The five pages of a repository, without a model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remora.pages.prose import blocks_of, gist
from tests.pages.conftest import writes
from tests.repository.repos import Repo

README = """# Kiln
[![build](https://example.com/b.svg)](https://example.com)

Kiln schedules firings for [pottery studios](https://example.com) and bills them.

A firing is a batch of pots that go into the kiln together. Each firing has a price; a firing can be cancelled.

```
api/     # the public HTTP endpoints
```

## Roadmap
- [x] Invoices as PDF files
- [ ] Reminders by text message
"""
ENGLISH = {
    "README.md": README,
    "CONTRIBUTING.md": "# Contributing\n\nThanks for coming by. Every migration must have a way back.\n",
    "Makefile": "test:\n\tpytest\n",
    "api/app.py": "",
}
CHINESE = {
    "README.md": "# 窑炉\n\n窑炉是给陶艺工作室用的排期和计费系统。\n\n"
    "窑次是指一起入窑烧制的一批作品。窑次有价格，窑次可以取消。\n\n"
    "## 目录\n\n- `api/`：对外的接口\n\n## 开发计划\n\n- 用短信提醒客户取件\n",
    "CONTRIBUTING.md": "# 贡献指南\n\n感谢参与。每个数据库迁移都必须能够回滚。\n",
    "api/app.py": "",
}


@pytest.fixture
def repo(workspace):
    return Repo(workspace)


def sync(desk):
    desk.time.advance(seconds=30)
    desk.owner.import_git(path=desk.workspace)
    desk.work()


@pytest.fixture
def synced(desk, repo):
    repo.commit("Start", ENGLISH)
    repo.commit(
        "Keep prices in cents\n\nWe use integers instead of floats, because totals drifted.", {"api/pay.py": ""}
    )
    repo.commit("Fix typo, because it was ugly", {"api/pay.py": "#"})
    sync(desk)


def test_a_repository_gets_five_pages_that_say_what_a_newcomer_needs(desk, agent, synced):
    assert "Components; Concepts; Conventions; Decisions; Initiatives" in agent.brief()["text"]
    components, concepts, conventions, decisions, initiatives = map(desk.text, desk.names())
    assert "- Kiln schedules firings for pottery studios and bills them. [d-" in components
    assert "`api/`: the public HTTP endpoints" in components
    assert "A firing is a batch of pots" in concepts
    assert all(words in conventions for words in ("make test", "must have a way back"))
    assert "**Keep prices in cents**: We use integers instead of floats, because totals drifted." in decisions
    assert all(words in initiatives for words in ("Reminders by text message", "Keep prices in cents"))
    assert not any(words in conventions + decisions + initiatives for words in ("Thanks", "typo", "Invoices"))


def test_a_chinese_repository_gets_them_in_chinese(desk, repo):
    repo.commit("初始化项目", CHINESE)
    repo.commit("金额改用整数\n\n因为浮点数累加会产生误差，对账总是差几分钱。", {"api/pay.py": ""})
    sync(desk)
    assert desk.names() == ["组件", "概念", "约定", "决策", "进展"]
    said = ("`api/`: 对外的接口", "窑次是指", "必须能够回滚", "因为浮点数", "短信提醒")
    assert [words in desk.text(name) for name, words in zip(desk.names(), said, strict=True)] == [True] * 5
    assert desk.text("decisions") == desk.text("决策")


def test_a_folder_that_is_no_repository_gets_none(desk):
    desk.store("We chose Postgres because of its JSON support")
    desk.work()
    assert desk.names(all=True) == []


def test_facts_tasks_and_decisions_from_conversations_join_them(desk, owner, synced):
    desk.store("We chose Postgres because of its JSON support")
    desk.say("We decided to bill at the end of each month. Should we have decided on weekly bills?")
    owner.add_task(text="Port the scheduler")
    desk.work()
    assert all(words in desk.text("decisions") for words in ("Postgres", "end of each month"))
    assert "weekly" not in desk.text("decisions")
    assert "Port the scheduler" in desk.text("initiatives")
    owner.complete_task(id=owner.list_tasks()["tasks"][0]["id"])
    assert "Port the scheduler" not in desk.text("initiatives")


def test_they_do_not_crowd_their_sources_out_of_search(owner, synced):
    assert {hit["kind"] for hit in owner.search(query="integers instead of floats")["hits"]} == {"commit"}


def test_an_added_page_quotes_paragraphs_and_commit_messages(desk, owner, synced):
    owner.add_page(name="Money", question="What is the price of a firing, and why integers for prices?")
    text = desk.text("Money")
    assert "- **Kiln**: A firing is a batch of pots" in text
    assert "- **Keep prices in cents**: We use integers" in text
    assert "api/pay.py" not in text


def test_they_follow_the_repository(desk, repo, synced):
    repo.commit("Drop the guide", {"CONTRIBUTING.md": None})
    sync(desk)
    assert "way back" not in desk.text("conventions")


def test_deleted_switched_off_and_reworded_pages_stay_so(desk, owner, repo, synced):
    owner.delete_page(page="concepts")
    owner.set_page(page="decisions", enabled=False)
    owner.set_page(page="initiatives", name="Money", question="prices in cents")
    repo.commit("Switch to a queue, because calls timed out", {"api/queue.py": ""})
    sync(desk)
    assert desk.names() == ["Components", "Conventions", "Money"]
    assert "queue" not in desk.text("Money")
    owner.set_page(page="concepts", enabled=True)
    desk.work()
    assert "A firing" in desk.text("concepts")


def test_a_model_writes_them_from_the_same_evidence_and_a_line_notices_that_its_file_is_gone(model, desk, repo, synced):
    model.answers("page", writes(("Prices are whole cents, see api/pay.py.", "integers instead")))
    desk.owner.refresh_page(page="decisions")
    sync(desk)
    assert desk.text("decisions").startswith("## Main\n- Prices are whole cents, see api/pay.py. [c-")
    repo.commit("Remove payments", {"api/pay.py": None})
    sync(desk)
    assert "possibly stale: api/pay.py is gone" in desk.text("decisions")


@given(st.text("ab .。#|-*`[]()!<>:\n", max_size=200))
def test_every_block_of_any_document_is_a_part_of_it(text):
    for block in blocks_of(text):
        assert block.raw in text
        assert "\n" not in gist(block.text)
