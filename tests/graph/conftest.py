import pytest

from remora.facts.fact import Fact
from remora.facts.tables import facts
from remora.graph.writing import Entity, Relation, note_extracted


@pytest.fixture
def states(app, owner):
    """Stores a fact with what a model might have drawn from it: entities, and relations as triples."""

    def state(text, *drawn, by=owner, **body):
        id_ = by.store(text=text, **body)["id"]
        with app.db.write() as connection:
            fact = Fact.of(connection.execute(facts.select().filter_by(id=id_)).one())
            entities = [each for each in drawn if isinstance(each, Entity)]
            note_extracted(connection, fact, entities, [Relation(*each) for each in drawn if each not in entities])
        return id_

    return state


def names(caller, **body):
    return sorted(each["name"] for each in caller.entities(**body)["entities"])


def links(caller, name, **body):
    return {(each["source"], each["type"], each["target"]) for each in caller.entity(name=name, **body)["links"]}


def message_with(caller, words):
    return next(hit["id"] for hit in caller.search(query=words, kinds=["message"])["hits"] if words in hit["text"])
