from remora.graph.names import entity_id
from remora.graph.tables import review_cards
from tests.safekeeping.conftest import snapshot
from tests.store.on_postgresql import kept_by


def test_a_purge_leaves_no_digest_of_a_name_and_other_names_keep_their_merge(home, owner):
    secret = owner.store(text="The client is billed by `narwhal_corp`")["id"]
    owner.store(text="Invoices go through `bill_one` and `bill_two`")
    for name in ("bill_one", "bill_two"):
        owner.merge_entities(name=name, into="narwhal_corp")
    owner.review_rate(id="narwhal_corp")
    snapshot(owner)

    def holders():
        return [name for name, data in kept_by(home.root).items() if entity_id("narwhal_corp").encode() in data]

    assert holders()
    owner.forget(id=secret, purge=True)
    assert holders() == []
    assert owner.entity(name="bill_one")["entity"]["id"] == owner.entity(name="bill_two")["entity"]["id"]


def test_an_entity_keeps_its_schedule_when_a_purge_cuts_into_its_only_evidence(owner):
    owner.says("The vault code is zq81narwhal. Orders are read by `parse_order` at night.")
    owner.review_rate(id="parse_order")
    owner.forget(id=owner.store(text="The vault code is zq81narwhal")["id"], purge=True)
    with owner.call.app.db.read() as connection:
        assert [row.ref for row in connection.execute(review_cards.select())] == [entity_id("parse_order")]
