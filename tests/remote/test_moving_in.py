import pytest

from remora.errors import Refused
from remora.migrating.moving import Move, Order
from tests.migrating.conftest import save


def test_an_import_from_a_peer_is_refused_with_the_way_that_works(laptop, alice, tmp_path):
    file = save(tmp_path / "export.json", {"facts": [{"id": "a", "content": "The zebra cluster is in Frankfurt"}]})

    def move():
        def call(name, **body):
            return getattr(laptop, name)(**body)

        return Move(call, laptop.app.home, Order("cognition", str(laptop.folder)), lambda *_, **__: None).from_files(
            file
        )

    with pytest.raises(Refused, match=r"`import` does not work while logged in .* `remora upload`"):
        move()
    laptop.log_out()
    assert move().ok
    laptop.enter(alice)
    laptop.upload(confirm=True)
    assert laptop.finds("Frankfurt") == ["The zebra cluster is in Frankfurt"]
