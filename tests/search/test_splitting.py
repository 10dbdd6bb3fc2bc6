from hypothesis import given, settings
from hypothesis import strategies as st

from remora.search.splitting import PASSAGE_BYTES, split

PIECES = ["word ", "Done. ", "\n", "\r\n\r\n", "备份数据库", "。", "😀", "x" * 300, "库" * 200]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=20), max_size=80).map("".join))
def test_passages_fit_and_join_to_the_text(text):
    passages = split(text)
    assert "".join(passages) == text
    assert all(0 < len(passage.encode()) <= PASSAGE_BYTES for passage in passages)


def test_a_short_text_stays_whole():
    assert split("We use pnpm. Never npm.") == ["We use pnpm. Never npm."]


def test_cuts_fall_between_sentences():
    assert all(passage.endswith(". ") for passage in split("The build runs on every push to main. " * 40))
    assert all(passage.endswith("。") for passage in split("灰度发布前，要先备份数据库。" * 40))
