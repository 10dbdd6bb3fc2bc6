from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remora import limits
from remora.graph.identity import Identity
from remora.graph.names import entity_id
from remora.graph.spotting import spot, type_of


def spotted(text, roots=()):
    return [text[start:end] for _, start, end in spot(text, roots)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fix src/auth/login.ts, then README.md.", ["src/auth/login.ts", "README.md"]),
        (
            "把src/a.py和src/b.py里的parse_order改成loadUser，见#128。",
            ["src/a.py", "src/b.py", "parse_order", "loadUser", "#128"],
        ),
        ("部署写在docs/部署指南.md里，src/api目录下的main.py是入口", ["docs/部署指南.md", "src/api", "main.py"]),
        (r"It is in D:\shop\app.config.json and ~/.ssh/config", [r"D:\shop\app.config.json", "~/.ssh/config"]),
        ("Set DATABASE_URL in .env for OrderService", ["DATABASE_URL", ".env", "OrderService"]),
        ("Use `pnpm`, `app.db.write()` and `npm run build_all`, not `true`", ["pnpm", "app.db.write", "build_all"]),
        ("SHOP-42 fixes #7, like PR 315 and acme/api#99", ["SHOP-42", "#7", "315", "acme/api#99"]),
        ("见＃１２８和ＯｒｄｅｒＳｅｒｖｉｃｅ", ["＃１２８", "ＯｒｄｅｒＳｅｒｖｉｃｅ"]),
        ("and/or TCP/IP 1/2 2026/03/04 e.g. v1.2.3 UTF-8 SHA-256 the #1 reason, #fff #123456 &#39;", []),
        ("See https://example.com/a/b_c.html or mail first_last@example.com", []),
        ("Run /memory off; call toolu_01VxKq8Zr3mT9 at `9fceb02d0ae5`", []),
    ],
)
def test_names_are_found_in_prose(text, expected):
    assert spotted(text) == expected


@pytest.mark.parametrize(
    "pasted",
    [
        "```py\nload_user(user_id)\n```",
        "2026-03-04 10:00:01 worker_pool started\r\nERROR lost conn_id",
        'Traceback (most recent call last):\n  File "lib/x.py", line 3, in run_job\n    do_work()',
        "  at handleClick (node_modules/react/index.js:1:2)",
        "const userName = getName();\nif (isReady) {\n}",
        "max_retries = read_limit(3)",
        "<stdout>\nsome_file.txt\n</stdout>",
    ],
)
def test_code_and_logs_name_nothing(pasted):
    assert spotted(f"Why does sync_orders fail?\n{pasted}\nLook at jobs.py") == ["sync_orders", "jobs.py"]


def test_a_long_list_gives_only_its_first_names():
    assert len(spotted("\n".join(f"- file{number}.py" for number in range(500)))) == limits.SPOTTED_NAMES


def test_a_path_in_the_project_counts_from_its_folder():
    text = r"看d:\我的 项目\src\a.py, D:/我的 项目/b.py and /opt/c.py"
    assert spotted(text, [r"D:\我的 项目"]) == [r"src\a.py", "b.py", "/opt/c.py"]


def test_a_type_follows_from_the_shape():
    shapes = {"#12": "issue", "SHOP-4": "issue", "a/b": "path", "main.py": "path", "Node.js": "identifier"}
    shapes["/clear"] = "identifier"
    assert {name: type_of(name) for name in shapes} == shapes


@given(
    st.lists(st.sampled_from([*"`/\\.#_-\n 的＃１Ａß", "src", "a.py", "fooBar", "12", "PR", "```", "()"])).map("".join)
)
def test_each_spot_spells_its_entity(text):
    spots = spot(text, ["/src"])
    assert all(entity_id(text[start:end]) == id_ for id_, start, end in spots)
    assert all(one.end <= other.start for one, other in pairwise(spots))


IDS = st.sampled_from("abcde")


@given(st.dictionaries(IDS, st.none() | IDS), st.lists(st.tuples(IDS, IDS)))
def test_any_merges_and_aliases_part_the_names_into_entities(decided, aliases):
    identity = Identity(decided, aliases)
    assert sorted(name for root in set(map(identity.root, "abcde")) for name in identity.members(root)) == [*"abcde"]
    assert all(identity.root(name) == name for name, part_of in decided.items() if part_of is None)
