from sqlalchemy import event, select

from remora.recall import record
from remora.recall.record import RecallLog
from remora.recall.record_tables import recalls

QUESTION = "When do deploys happen?"


def rows(app):
    with app.db.read() as connection:
        return connection.execute(select(recalls)).all()


def test_recording_adds_no_commit_and_keeps_no_text(app, owner, agent):
    fact = owner.store(text="Deploys happen on Tuesdays")["id"]
    agent.says(QUESTION, session="current")
    agent.recall(query="warm up the zebra index")
    commits = []
    event.listen(app.db.engine, "commit", commits.append)
    agent.recall(query="好的")
    assert (len(commits), owner.glance(session="current")["recalled"]) == (0, 0)
    agent.recall(query=QUESTION)
    assert (len(commits), owner.glance(session="current")["recalled"]) == (1, 1)

    latest, *earlier = owner.list_recalls()["recalls"]
    assert [each["outcome"] for each in (latest, *earlier)] == ["injected", "trivial", "nothing"]
    assert (latest["prompt"], [each["id"] for each in latest["injected"]]) == (QUESTION, [fact])
    assert len(rows(app)) == 3
    assert not {"zebra", "deploys", "tuesdays"} & set(str(rows(app)).lower().replace("'", " ").split())


def test_what_is_forgotten_leaves_the_record_without_its_words(owner, agent):
    fact = owner.store(text="Deploys happen on Tuesdays")["id"]
    agent.says(QUESTION, session="current")
    agent.recall(query=QUESTION)
    owner.forget(id=fact)
    owner.forget(id="current")
    [turn] = owner.list_recalls()["recalls"]
    assert (turn["prompt"], turn["injected"][0]["text"]) == (None, None)


def test_the_record_is_bounded(app):
    log, project = app.part(RecallLog), "p"
    for number in range(record.KEPT + 500):
        log.note(project, "s", 0, "nothing")
        if number % 150 == 0:
            log.close()
    log.close()
    assert record.KEPT <= len(rows(app)) < record.KEPT + 100
    for _ in range(1000):
        log.note(project, "s", 0, "nothing")
    assert len(log.unsaved()) == 200


def test_a_wrong_mark_keeps_it_from_like_prompts_but_not_from_search_and_can_be_taken_back(owner, agent):
    fact = owner.store(text="Deploys happen on Tuesdays")["id"]
    agent.recall(query=QUESTION)
    mark = {"recall": owner.list_recalls()["recalls"][0]["id"], "id": fact}
    owner.mark_recall(**mark, verdict="wrong")
    assert agent.recall(query=QUESTION, session="second")["ids"] == []
    assert agent.finds(QUESTION) == ["Deploys happen on Tuesdays"]
    owner.mark_recall(**mark, verdict="none")
    assert agent.recall(query=QUESTION, session="third")["ids"] == [fact]
