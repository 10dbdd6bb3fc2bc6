"""Each query would mean something to a query language, and must find its own memory as plain text."""

QUERIES = ["pre-commit", "src/app.py", "can't stash", "error: 42", '"unclosed', "rebase OR"]
MEMORIES = {query: f"Mind the {query} thing in ticket{number}" for number, query in enumerate(QUERIES)}


def check(store, search):
    """`search` gives whatever text the interface shows."""
    for text in MEMORIES.values():
        store(text)
    assert [query for number, query in enumerate(QUERIES) if f"ticket{number}" not in search(query)] == []
