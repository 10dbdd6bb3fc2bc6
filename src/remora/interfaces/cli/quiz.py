"""Goes through the due items at a terminal."""

from argparse import Namespace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from remora.client import Client
from remora.interfaces.cli.derived import printable

_CHOICES = "1 forgot, 2 hard, 3 good, 4 easy, s skip, q quit [3]: "
_ANSWERS = ("1", "2", "3", "4", "s", "q")


def quiz(options: Namespace) -> dict[str, Any]:
    client = Client()
    where = {"workspace": Path.cwd(), "project": options.project}
    items, rated = client.call("review_due", limit=options.limit, **where)["items"], 0
    for number, item in enumerate(items, 1):
        print(printable(f"\n{number}/{len(items)}  {item['prompt']}"))
        if _ask("Enter shows the answer: ") == "q":
            break
        print(printable(f"{item['answer']}\n[{item['id']}]"))
        while (answer := _ask(_CHOICES) or "3") not in _ANSWERS:
            pass
        if answer == "q":
            break
        if answer != "s":
            print(client.rendered("review_rate", id=item["id"], rating=answer, **where)[0])
            rated += 1
    print(f"\nRated {rated} of {len(items)}." if items else "Nothing is due.")
    return {"due": len(items), "rated": rated}


def _ask(prompt: str) -> str:
    try:
        # A Chinese input method may send digits in full width.
        return normalize("NFKC", input(prompt)).strip().lower()
    except EOFError:
        return "q"
