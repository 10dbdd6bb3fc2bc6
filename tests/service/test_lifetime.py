import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from remora import launcher
from remora.client import Client
from remora.settings import save_settings


def services(home):
    found = []
    for process in psutil.process_iter(["cmdline", "cwd", "status"]):
        if "serve" in (process.info["cmdline"] or []) and process.info["cwd"] == str(home.root.resolve()):
            found.append(process)
    # On Windows a virtual environment's python.exe starts the real one as its child.
    return [process for process in found if not any(child in found for child in process.children())]


def until(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


def test_ten_callers_at_once_get_one_service(cli, home):
    with ThreadPoolExecutor(10) as pool:
        addresses = set(pool.map(lambda _: cli("start").stdout, range(10)))
    assert len(addresses) == 1
    [service] = services(home)
    assert {each.laddr.ip for each in service.net_connections() if each.status == "LISTEN"} == {"127.0.0.1"}
    assert "already running" in cli("serve", check=False).stderr
    cli("stop")
    assert services(home) == []
    assert not home.owner_address.exists()


def test_a_killed_service_comes_back_with_every_acknowledged_write(cli, home):
    cli("store", "Invoices are numbered per year")
    services(home)[0].kill()
    assert until(lambda: not services(home))
    assert "Invoices" in cli("search", "invoices").stdout


def test_a_stale_address_never_gets_another_process_killed(cli, home):
    home.create()
    with (
        subprocess.Popen([sys.executable, "-c", "input()", "serve"], stdin=subprocess.PIPE) as bystander,
        socket.socket() as unused,
    ):
        unused.bind(("127.0.0.1", 0))
        stale = json.dumps({"url": f"http://127.0.0.1:{unused.getsockname()[1]}", "token": "old", "pid": bystander.pid})
        home.owner_address.write_text(stale, encoding="utf-8")
        assert "not running" in cli("stop").stdout
        home.owner_address.write_text(stale, encoding="utf-8")
        assert cli.json("status")["embedding"] == "off"
        assert bystander.poll() is None
        bystander.communicate(b"\n")


def test_a_hung_service_is_replaced(cli, home, monkeypatch):
    cli("start")
    [hung] = services(home)
    hung.suspend()
    monkeypatch.setattr(launcher, "_HUNG_SECONDS", 0.5)
    launcher.start_service(home)
    assert Client(home).call("status")["embedding"] == "off"
    assert services(home) != [hung]


def test_a_taken_port_or_broken_settings_are_named(cli, home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in cli("status", check=False, env={"REMORA_PORT": str(port)}).stderr
    home.config.write_text("capture = flase", encoding="utf-8")
    assert "config.toml" in cli("status", check=False).stderr


def test_the_service_leaves_when_idle(cli, home):
    save_settings(home, idle_minutes=0.02)
    cli("start")
    assert until(lambda: not services(home))
    assert not home.owner_address.exists()


def test_it_has_none_of_the_hosts_keys_and_is_reached_past_any_proxy(cli, home):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{dead.getsockname()[1]}"
        environment = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), proxy) | {"NO_PROXY": "", "no_proxy": ""}
        cli("status", env=environment | {"DEEPSEEK_API_KEY": "canary", "GITHUB_TOKEN": "canary"})
    inherited = services(home)[0].environ()
    assert "canary" not in inherited.values()
    assert inherited["HTTP_PROXY"] == proxy


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot delete a folder that is in use")
def test_the_service_leaves_when_its_home_is_deleted(cli, home):
    cli("start")
    [service] = services(home)
    home.root.rename(home.root.with_name("gone"))
    assert until(lambda: not service.is_running() or service.status() == psutil.STATUS_ZOMBIE)
