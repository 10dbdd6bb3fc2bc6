from hypothesis import given
from hypothesis import strategies as st

from remora.search.analysis import content_terms, index_terms, terms
from remora.search.snippets import snippet

TEXTS = st.lists(st.sampled_from(["getUser_id ", "备份的", "ＡＢ１", "can’t ", "C++", "\n"]) | st.text(max_size=9)).map(
    "".join
)


@given(TEXTS)
def test_whatever_a_text_asks_for_it_can_be_found_by(text):
    assert set(terms(text)) <= set(content_terms(text)) <= set(index_terms(text))


def test_content_terms_are_stems_parts_and_pairs_without_stop_words():
    assert set(terms("We are running the HTTPServer")) == {"run", "httpserver", "http", "server"}
    assert terms("我们的数据库") == ["数据", "据库"]


@given(TEXTS, TEXTS, st.integers(0, 80))
def test_a_snippet_is_a_piece_of_the_text_within_its_budget(text, query, chars):
    shown = snippet(text, query, chars)
    assert len(shown) <= chars
    assert shown.strip("…") in text


def test_a_snippet_shows_where_the_terms_meet():
    text = "The port is busy. " + "Nothing here. " * 50 + "The staging port is 8443. " + "Nor here. " * 50
    shown = snippet(text, "staging port", 80)
    assert "The staging port is 8443." in shown
    assert shown[0] == shown[-1] == "…"
    assert "先备份数据库" in snippet("无关的话。" * 60 + "发布前要先备份数据库。" + "别的话。" * 60, "备份", 40)
