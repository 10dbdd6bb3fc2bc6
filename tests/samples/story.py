"""A few days in a shop's project, which leave rows in every table that holds memory."""

import numpy as np
from sqlalchemy import literal, select

from remora import clock
from remora.jobs.worker import Worker
from remora.search.embedding import quantize
from remora.search.tables import passages, vectors
from remora.settings import save_settings
from remora.tasks.jobs import patrol
from tests.conftest import Caller
from tests.dreaming.test_distilling import proposing
from tests.dreaming.test_observations import observing
from tests.extraction.conftest import Talk
from tests.people.team import SHOP, member
from tests.repository.repos import Repo

ZONE = "Asia/Shanghai"


def tell(app, model, time, folder):
    owner = Caller(app, workspace=str(folder), zone=ZONE)

    def work(**span):
        time.advance(**span or {"seconds": 600})
        Worker(app).drain()

    _script(model)
    _repository(owner, folder)
    _converse(Talk(app, owner, model))
    _store(owner)
    owner.import_git(path=str(folder))
    _plan(owner)
    owner.dream(confirm=True)
    _share(app)
    for _ in range(3):
        work()
    _correct(owner)
    save_settings(app.home, review_overdue_tasks=True)
    work(days=4)
    patrol(app, "")
    work()
    _embed(app)


def _script(model):
    def once_shown(words, reply, otherwise):
        return lambda asked: reply(asked) if words in asked.text else otherwise

    pattern = observing("发布常因数据库迁移而失败", "周一", "周五")
    model.answers("observe", once_shown("周一", pattern, {"observations": []}))
    model.answers("distil", once_shown("备份", proposing("灰度发布前先备份数据库", "备份"), {"rules": []}))

    def repeating(asked):
        first = next((line for line in asked.text.splitlines() if line.startswith("[1]")), "[1] 没有")
        return {"lines": [{"section": "", "text": first.partition(": ")[2][:80] or first[4:80], "cites": [1]}]}

    for purpose in ("page", "summary"):
        model.answers(purpose, repeating)
    model.answers(
        "ask",
        once_shown("已经续期", lambda asked: {"answer": "证书已经续期。", "sources": [asked.number("已经续期")]}, {}),
    )


def _repository(owner, folder):
    repo = Repo(folder)
    files = {"money.py": "def round_amount(): ...\n", "docs/退款.md": "# 退款政策\n\n七天内可以无理由退款。\n"}
    repo.commit("金额改为四舍五入到分", files, clock.to_datetime(clock.now()).isoformat())
    owner.import_git(path=str(folder))
    owner.alias_project(project=str(folder), alias="网店")


def _converse(talk):
    talk.owner.extraction_mission(text="只记发布和数据库相关的决定")
    entities = [{"name": "signer.py", "type": "file", "description": "给账单签名", "aliases": ["签名脚本"]}]
    relations = [{"source": "账单", "type": "signed by", "target": "signer.py"}]
    talk.finds("账单由签名脚本 signer.py 签名", entities=entities, relations=relations)
    said = ["账单由签名脚本 signer.py 签名", "周一的发布因为数据库迁移失败了", "周五的发布也因为数据库迁移失败了"]
    for text in said[1:]:
        talk.finds(text)
    said += ["记住：灰度发布前要先备份数据库。", "谢谢！", "证书昨晚已经续期了，繁體字和 🐟 也要原样保存。"]
    talk.say(*said, session="release", title="发布与备份", roles=("user",))
    talk.say("仓库的门禁编号换了", "好的，已经知道门禁编号换了。", session="door", title="门禁编号")


def _store(owner):
    owner.add_topic(name="部署", description="发布、回滚和灰度", aliases=["deploy"])
    old = owner.store(text="测试用 Jest 运行", subject="测试工具", tags=["测试"])["id"]
    owner.store(text="测试用 Vitest 运行", supersedes=old, topics=["部署"], pinned=True)
    owner.store(text="订单金额在 money.py 的 round_amount 里四舍五入")
    owner.store(text="回答请用简体中文", scope="user")
    owner.store(text="先停写入，再切换主库。\n\n最后核对行数。", title="切库手册", idempotency_key="manual")
    owner.dismiss(id=owner.store(text="周二可以发布")["id"], other=owner.store(text="周二不可以发布")["id"])
    owner.store(text="记住：包管理器用 npm")
    owner.store(text="包管理器从 npm 改成 pnpm 了")


def _plan(owner):
    [rule] = owner.add_rule(text="周五下午不要发布", topics=["部署"])["rules"]
    owner.rule_feedback(id=rule["id"], verdict="helpful")
    owner.add_task(text="给证书续期", due="明天", note="旧证书月底到期")
    owner.add_page(name="发布须知", question="发布前要做什么？")
    owner.page_defaults(depth="low")
    owner.switch(level="session", session="private", capture=False)


def _share(app):
    developer = member(app, "developer", project=SHOP, zone=ZONE)
    developer.open_project(id=SHOP, name="团队商店")
    developer.store(text="团队的账本每月五日结账")
    developer.share(id=developer.store(text="对账脚本每晚两点运行", private=True)["id"])
    developer.says("对账单见附件", session="ledger")
    file = {"key": "k1", "kind": "file", "path": "laptop:/home/me/对账单.md", "digest": "0" * 64, "time": clock.now()}
    developer.keep_transcript(session="ledger", messages=[], attachments=[file | {"name": "对账单.md"}])


def _correct(owner):
    shown = owner.recall(session="later", query="账单由 signer.py 签名吗？")["ids"]
    owner.mark_recall(recall=owner.list_recalls()["recalls"][0]["id"], id=shown[0], verdict="helpful")
    owner.review_rate(id=owner.list_facts()["facts"][0]["id"], rating="good")
    owner.merge_entities(name="round_amount", into="money.py")
    owner.tidy(apply=True)
    owner.forget(id=owner.read(id="door")["detail"]["messages"][0]["id"])
    owner.forget(id=owner.store(text="旧机房在三楼东侧")["id"], purge=True)


def _embed(app):
    """Made-up vectors, under the name of no real model."""
    data = quantize(np.array([[1.0, 2.0, 3.0, 4.0]]))[0].tobytes()
    rows = select(passages.c.id, passages.c.project_id, literal("sample"), literal(data), passages.c.revision)
    with app.db.write() as connection:
        connection.execute(
            vectors.insert().from_select(["passage_id", "project_id", "model", "data", "revision"], rows)
        )
