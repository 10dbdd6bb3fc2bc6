"""`remora setup` and `remora uninstall`."""

import sys
import time
from argparse import Namespace
from getpass import getpass
from typing import Any

from remora.client import Client
from remora.errors import RemoraError, Unavailable
from remora.home import Home
from remora.hosts.host import Host
from remora.hosts.known import known_hosts
from remora.interfaces.catalog import write_catalog
from remora.interfaces.cli.demo import demo
from remora.interfaces.cli.progress import showing_progress
from remora.launcher import start_service, stop_service
from remora.settings import DEFAULT_MODEL, load_settings, save_settings

_NEXT = """
Next:
  Talk to your agent as usual. What one conversation settles, the next one in that folder knows.
  remora search WORDS   looks in this folder's memory
  remora ui             opens the panel, where you can correct it
  remora doctor         checks that everything works
  remora uninstall      disconnects Remora and keeps the memory"""


def setup(options: Namespace) -> dict[str, Any]:
    agreed, home = options.yes, Home()
    home.create()
    _settle_download(home, agreed)
    with showing_progress(client := Client(home)):
        # A service that is already running may be an earlier release's.
        stop_service(home)
        write_catalog(home)
        start_service(home)
    hosts = [host for host in known_hosts() if host.found()]
    for host in hosts:
        _connect(client, host, agreed)
    _offer_language_model(client, hosts, agreed)
    embedding = _await_model(client)
    if not client.call("probe")["ok"]:
        raise Unavailable(f"A test message was written but not recalled. The log is {home.log}.")
    print(f"Wrote a test message and recalled it. The memory is in {home.root}.")
    connected = {host.name: _is_connected(host) for host in hosts}
    if not hosts:
        print("\nFound no DSH, Claude Code or Codex here, so this is what Remora would do for them.\n")
        demo()
        print("\nNext: install one of them, or set DSH_HOME, and run `remora setup` again.")
    elif idle := [host.title for host in hosts if not connected[host.name]]:
        print(f"\nRemora is not connected to {', '.join(idle)}. Mend what is named above and run `remora setup` again.")
    else:
        print(_NEXT)
    return {"ok": all(connected.values()), "home": str(home.root), "hosts": connected, "embedding": embedding}


def _is_connected(host: Host) -> bool:
    return any(mount.mounted for mount in host.inspect())


def _settle_download(home: Home, agreed: bool) -> None:
    settings = load_settings(home)
    if settings.embedding_model == "off" or settings.embedding_url or settings.embedding_download:
        return
    size = " (about 480 MB, once)" if settings.embedding_model == DEFAULT_MODEL else ""
    question = f"Download the model {settings.embedding_model}{size}? Without it, only keywords match."
    save_settings(home, embedding_download=agreed or _ask(question))


def _connect(client: Client, host: Host, agreed: bool) -> None:
    print(f"{host.title}:")
    for line in host.install(client.home):
        print(f"  {line}")
    history = host.history()
    client.call("watch_host", host=host.name, path=str(history))
    if not history.is_dir() or not any(history.iterdir()):
        return
    if not (agreed or _ask(f"  Index the earlier conversations in {history}? They stay on this machine.")):
        print(f"  Left out. `remora import {host.name} PATH` reads them at any time.")
        return
    try:
        with showing_progress(client):
            report, _ = client.rendered(f"import_{host.name.replace('-', '_')}", path=str(history))
    except RemoraError as error:
        if error.code != "no_archives":
            raise
        report = str(error)
    print("  " + report.replace("\n", "\n  "))


def _offer_language_model(client: Client, hosts: list[Host], agreed: bool) -> None:
    """It costs money and sends conversations out, so neither --yes nor a bare Enter picks one."""
    settings = load_settings(client.home)
    if "llm" in settings.model_fields_set:
        print(client.rendered("model_status")[0])
        return
    has_dsh = any(host.name == "dsh" for host in hosts)
    question = (
        "Let a language model draw facts and summaries from new conversations? They are sent to it, and it uses up "
        f"to {settings.llm_daily_tokens:,} tokens a day. Memory works without one.\n"
        + "  dsh         DSH's own model and key\n"
        * has_dsh
        + "  URL MODEL   an OpenAI-compatible endpoint, such as: https://api.deepseek.com deepseek-flash\n"
        "  Enter       no\n> "
    )
    try:
        words = [] if agreed else input(question).split()
        if words and "://" in words[0]:
            key = getpass("Its key, if it needs one: ") if sys.stdin.isatty() else None
            client.call("use_model", provider=words[0], model=" ".join(words[1:]) or None, key=key or None)
            print(client.rendered("try_model")[0])
        elif has_dsh and "".join(words).lower() in ("dsh", "host"):
            client.call("use_model", provider="host")
    except EOFError:
        print("no (nobody answered)")
    except RemoraError as error:
        print(error)
    print(client.rendered("model_status")[0])


def _await_model(client: Client) -> str:
    try:
        with showing_progress(client):
            while client.call("status")["embedding"] == "loading":
                time.sleep(0.2)
    except KeyboardInterrupt:
        print("The model goes on loading in the background.")
    status = client.call("status")
    if status["embedding"] == "ready":
        print(
            "The model is ready."
            + (" History is embedded in the background, newest first." if status["pending"] else "")
        )
    elif status["embedding"] != "loading":
        print(f"Only keywords will match. {status['embedding_detail'] or 'The model is off.'}")
    return str(status["embedding"])


def _ask(question: str) -> bool:
    try:
        return input(f"{question} [Y/n] ").strip().lower() in ("", "y", "yes", "是", "好", "ｙ")
    except EOFError:
        print("no (nobody answered; --yes agrees)")
        return False


def uninstall(_: Namespace) -> dict[str, Any]:
    home = Home()
    hosts = known_hosts()
    for host in hosts:
        for line in host.uninstall():
            print(f"{host.title}: {line}")
    try:
        if home.catalog.exists():
            for host in hosts:
                Client(home).call("watch_host", host=host.name)
    finally:
        stop_service(home)
    if left := [host.title for host in hosts if _is_connected(host)]:
        print(f"Remora is still connected to {', '.join(left)}. Mend what is named above and run this again.")
    else:
        print("Remora is disconnected and stopped.")
        print(f"The memory stays in {home.root}; delete that folder to be rid of it.")
        print("A downloaded model stays in Hugging Face's cache: HF_HOME, or ~/.cache/huggingface.")
        print("To remove the program too: pip uninstall remora-memory")
    return {"ok": not left, "home": str(home.root), "still_connected": left}
