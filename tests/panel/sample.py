"""A made-up project with something for every view."""

import hashlib
import struct
import zlib
from pathlib import Path

from remora import clock
from remora.archive.capture import capture
from remora.archive.transcript import Attached, Said, Transcript
from tests.conftest import Caller
from tests.safekeeping.conftest import tidy

TALKS = {
    "Move the orders service to pnpm": [
        "Installs in `orders/package.json` take four minutes. Can we move the orders service to pnpm?",
        "Yes. I replaced the lock file and changed the cache key in `.ci/build.yml`. Installs now take 40 seconds.",
    ],
    "灰度发布的检查清单": [
        "灰度发布前要先备份数据库，脚本是 `deploy/backup.sh`，由 `deploy/canary.sh` 调用。",
        "好的。`deploy/canary.sh` 现在会先运行 `deploy/backup.sh`，备份失败就停止发布。",
    ],
    "Payment callbacks arrive twice": [
        "`payments/callback.py` charges twice when the gateway retries, see #42 and `orders/store.py`.",
        "`handle_callback` in `payments/callback.py` now checks `idempotency_key` in `orders/store.py` first.",
    ],
    "Refunds and the ledger": [
        "Refunds from `payments/callback.py` must also reach `ledger/entries.py` and `mail/receipts.py`.",
        "Done: `payments/callback.py` calls `post_refund`, and `tests/test_refunds.py` covers it.",
    ],
}


def picture(width=96, height=64):
    rows = (b"\0" + b"".join(bytes((20 + x, 120 + y, 150)) for x in range(width)) for y in range(height))
    chunks = (
        b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(rows)),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def attached(folder, key, name, data, time):
    file = Path(folder, name)
    file.write_bytes(data)
    kind = "image" if name.endswith((".png", ".svg")) else "file"
    return Attached(key, kind, str(file), hashlib.sha256(data).hexdigest(), time, name, size=len(data))


def fill(app, workspace, files, suffix=""):
    """Gives the id of one thing of each kind. `suffix` ends every text."""
    owner = Caller(app, workspace=workspace)
    agent = Caller(app, by_agent=True, workspace=workspace, session="today", agent="dsh")
    for number, (title, texts) in enumerate(TALKS.items()):
        time = clock.now() - (number + 1) * clock.DAY
        said = [Said(str(at), ("user", "assistant")[at], text + suffix, time + at) for at, text in enumerate(texts)]
        carried = {"checkout.png": picture(), "plan.txt": f"Ship it{suffix}".encode()} if number == 0 else {}
        kept = [attached(files, "0", name, data, time) for name, data in carried.items()]
        capture(app, Transcript(f"talk-{number}", workspace, "dsh", title + suffix, messages=said, attachments=kept))

    def store(text, **fields):
        return owner.store(text=text + suffix, **fields)["id"]

    topic = owner.add_topic(name="Releases", description=f"How a version reaches production{suffix}")["id"]
    jest = store("Tests run with Jest", subject="test runner", valid_from="10 months ago")
    vitest = store("Tests run with Vitest", supersedes=jest, valid_from="3 months ago", tags=["testing"])
    store("Releases go out on Tuesdays", subject="release day", topics=["Releases"])
    store("Releases go out on Thursdays", subject="release day")
    store("The orders service installs with pnpm, because npm took four minutes", pinned=True)
    if not app.login:
        tidy(owner, store("Staging runs PostgreSQL 15"), store("Staging was upgraded to PostgreSQL 17"))
    owner.forget(id=store("The office printer is on the second floor"))
    rule = owner.add_rule(text=f"提交信息一律用中文{suffix}", topics=["Releases"])["rules"][0]["id"]
    agent.rule(action="propose", text=f"Run the migration tests before every merge{suffix}")
    task = owner.add_task(text=f"Retire the old payment gateway{suffix}", due="in 2 weeks")["tasks"][0]["id"]
    owner.update_task(id=task, note=f"Refunds are moved; invoices remain{suffix}", status="in_progress")
    page = owner.add_page(name="Orders", question=f"How is the orders service installed?{suffix}")["page"]["id"]
    owner.refresh_page(page=page)
    for prompt in ("好的", "灰度发布之前要做什么？", "Why did the orders service move to pnpm?"):
        agent.recall(query=prompt)
        agent.says(prompt + suffix, session="today")
    message = owner.read(id="talk-0")["detail"]["messages"][0]["id"]
    files = {each["name"]: each["id"] for each in owner.media()["attachments"]}
    things = {"fact": vitest, "rule": rule, "task": task, "topic": topic, "page": page, "session": "talk-0"}
    return things | {"message": message, "image": files["checkout.png"], "file": files["plan.txt"]}


def views(things):
    """The path of every view, tab and kind of thing."""
    tabs = {
        "memories?status": ["upcoming", "superseded", "expired", "archived", "documents", "forgotten"],
        "memories?query=orders&mode": ["current", "historical", "belief", "associative", "sessions"],
        "review?tab": ["cards"],
        "playbook?tab": ["tasks", "topics"],
        "sessions?tab": ["media"],
        "pages?tab": ["profile", "summary"],
        "graph?name": ["payments/callback.py"],
        "projects?tab": ["transfer", "snapshots"],
        "settings?tab": ["model", "lock", "file"],
        "diagnostics?tab": ["audit", "log", "usage"],
        "thing?id": things.values(),
        f"thing?id={things['page']}&tab": ["edit", "history", "settings"],
    }
    main = [
        "overview",
        "memories",
        "recalled",
        "review",
        "playbook",
        "sessions",
        "pages",
        "graph",
        "projects",
        "settings",
        "diagnostics",
    ]
    return [f"{name}?" for name in main] + [f"{head}={value}" for head, values in tabs.items() for value in values]
