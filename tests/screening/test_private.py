import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remora.screening.private import strip_private


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a<private>x</private>b", "ab"),
        ("前<PRIVATE>工资\n三万</Private >后", "前后"),
        ("a<private>x<private>y</private>z</private>b", "ab"),
        ("a<private>x</private>b<private>y</private>c", "abc"),
        ('a<private reason="pay">x</private>b', "ab"),
        ("a<private>x\ny", "a"),
        ("a<private>x<private>y</private>z", "a"),
        ("wrap it in `<private>` tags", "wrap it in `<private>` tags"),
        ("`<private>x</private>`b", "``b"),
        ("fn sign(key: PKey<Private>) fails", "fn sign(key: PKey<Private>) fails"),
        ("a<Private>x</Private>b", "ab"),
        ("a</private>b", "a</private>b"),
        (
            "<privateKey>k</privateKey> <private /> private int x;",
            "<privateKey>k</privateKey> <private /> private int x;",
        ),
    ],
)
def test_private_text_is_removed(text, kept):
    assert strip_private(text) == kept


PLAIN = st.text(st.characters(exclude_characters="<"))


@settings(derandomize=True, deadline=None)
@given(PLAIN, PLAIN, PLAIN)
def test_exactly_the_marked_text_goes(before, hidden, after):
    assert strip_private(f"{before}<private>{hidden}</private>{after}") == before + after
