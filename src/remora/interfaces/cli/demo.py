"""`remora demo`: the main job on a small sample, through the same operations that a host calls."""

import os
import time
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent
from typing import Any

from remora.client import Client
from remora.home import Home
from remora.interfaces.cli.progress import showing_progress
from remora.launcher import start_service, stop_service
from remora.settings import load_settings, save_settings

_EARLIER = [
    ("user", "记住：灰度发布前要先备份数据库。"),
    ("assistant", "好的，灰度发布前先备份数据库。"),
    ("user", "The orders service moved from npm to pnpm, because installs took four minutes."),
    ("assistant", "Understood. I updated the lock file and the CI cache key."),
    ("user", "测试库的连接串是 postgres://shop:" + "Xk29fLq8" + "@db.internal/shop"),
]
_LATER = [
    ("shop", "灰度发布之前要做什么？"),
    ("shop", "Why did the orders service move to pnpm?"),
    ("shop", "测试库的连接串是什么？"),
    ("shop", "继续"),
    ("blog", "灰度发布之前要做什么？"),
]


def demo(_: Namespace | None = None) -> dict[str, Any]:
    model = load_settings(Home()).embedding_model
    # The user's own settings, a database elsewhere above all, must not reach the throwaway service.
    own = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("REMORA_")}
    with TemporaryDirectory(prefix="remora-demo-", ignore_cleanup_errors=True) as folder:
        home = Home(Path(folder, "home"))
        try:
            home.create()
            save_settings(home, embedding_model=model, embedding_download=False)
            with showing_progress(client := Client(home)):
                start_service(home)
            return {"conversations": _play(client, Path(folder))}
        finally:
            stop_service(home)
            os.environ.update(own)


def _play(client: Client, folder: Path) -> list[dict[str, str]]:
    print("An earlier conversation in the project shop:")
    for role, text in _EARLIER:
        print(f"  {role}: {text}")
    messages = [{"key": str(number), "role": role, "text": text} for number, (role, text) in enumerate(_EARLIER)]
    client.call("ingest", workspace=str(folder / "shop"), session="earlier", messages=messages)
    while (status := client.call("status"))["pending"] and not status["last_error"]:
        time.sleep(0.1)
    played = []
    for number, (project, prompt) in enumerate(_LATER):
        recalled = client.call("recall", workspace=str(folder / project), session=f"later-{number}", query=prompt)[
            "text"
        ]
        entries = "\n".join(line for line in recalled.splitlines() if line.startswith("- "))
        print(f"\nA new conversation in {project}:\n  user: {prompt}")
        print(f"  Remora adds:\n{indent(entries, '    ')}" if entries else "  Remora adds nothing.")
        played.append({"project": project, "prompt": prompt, "recalled": recalled})
    if status["embedding"] != "ready":
        print("\nThis ran on keywords alone. With the model, other words and the other language match as well.")
    return played
