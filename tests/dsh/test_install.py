import json
import os
import shutil

import pytest

from remora import __version__
from remora.hosts.dsh.install import BUNDLE, Dsh
from remora.hosts.dsh.profile import SHIPPED
from tests.dsh.harness import run_dsh


@pytest.fixture
def host(tmp_path):
    return Dsh(tmp_path / "我的 dsh")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def manifest_of(host, profile="web"):
    return host.root / "profiles" / profile / "package.json"


def write_profile(host, name, text):
    manifest_of(host, name).parent.mkdir(parents=True)
    manifest_of(host, name).write_bytes(text.encode())


def mounts(host):
    return {mount.place: mount for mount in host.inspect()}


def test_the_bundle_has_remoras_version():
    assert json.loads((BUNDLE / "package.json").read_bytes())["version"] == __version__


@pytest.mark.parametrize("profile", SHIPPED)
def test_a_profile_first_used_after_setup_is_dshs_own_plus_the_bundle(host, home, tmp_path, profile):
    host.install(home)
    assert run_dsh(host, profile, "--dump-config").count("name: dsh-remora") == 1
    host.uninstall()
    untouched = Dsh(tmp_path / "untouched")
    run_dsh(untouched, profile, "--dump-config")
    for name in ("package.json", "pnpm-workspace.yaml"):
        ours, theirs = (manifest_of(each, profile).with_name(name).read_bytes() for each in (host, untouched))
        assert ours == theirs


def test_installing_twice_and_uninstalling_leaves_the_rest_as_it_was(host, home):
    run_dsh(host, "web", "--dump-config")
    theirs = {"dependencies": {"other": "^1"}, "dsh": {"profile": {"bundles": ["other"]}}, "note": "自己的"}
    write_profile(host, "mine", json.dumps(theirs, indent=2, ensure_ascii=False) + "\n")
    (host.root / "profiles/mine/node_modules/other").mkdir(parents=True)
    before = contents(host.root)

    host.install(home)
    once = contents(host.root)
    host.install(home)
    assert contents(host.root) == once
    assert json.loads(manifest_of(host, "mine").read_bytes())["dsh"]["profile"]["bundles"] == ["other", "dsh-remora"]
    assert {(m.mounted, m.version, m.problem) for m in host.inspect()} == {(True, __version__, None)}
    assert mounts(host).keys() == {"mine", *SHIPPED}

    host.uninstall()
    assert contents(host.root) == before
    assert host.uninstall() == []


@pytest.mark.parametrize(
    "text", ['{"dsh": ', "", "[]", '{"dsh": {"profile": {"bundles": "x"}}}', "[" * 100_000], ids=len
)
def test_a_manifest_that_does_not_parse_is_reported_and_left_alone(host, home, text):
    write_profile(host, "web", text)
    before = contents(manifest_of(host).parent)
    for lines in (host.install(home), [mounts(host)["web"].problem]):
        assert str(manifest_of(host)) in lines[-1]
    assert mounts(host)["sdk"].mounted
    assert str(manifest_of(host)) in host.uninstall()[-1]
    assert contents(manifest_of(host).parent) == before


def test_a_manifest_saved_on_windows_is_merged(host, home):
    write_profile(host, "web", '\ufeff{\r\n"dsh": {"profile": {"bundles": ["a"]}}\r\n}')
    host.install(home)
    assert json.loads(manifest_of(host).read_bytes())["dsh"]["profile"]["bundles"] == ["a", "dsh-remora"]


def test_a_headless_profile_from_an_older_dsh_is_left_for_dsh_to_repair(host, home):
    old = [*SHIPPED["web"], "@deepseek-ai/dsh-headless"]
    write_profile(host, "headless", json.dumps({"dsh": {"profile": {"bundles": old}}}))
    assert "older DSH" in host.install(home)[-1]
    run_dsh(host, "headless", "--dump-config")
    host.install(home)
    assert mounts(host)["headless"].mounted


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_a_linked_checkout_of_the_bundle_is_never_written_or_deleted(host, home, tmp_path):
    checkout = shutil.copytree(BUNDLE, tmp_path / "checkout")
    before = contents(checkout)
    link = host.root / "profiles/web/node_modules/dsh-remora"
    for action in (lambda: host.install(home), host.uninstall):
        shutil.rmtree(link, ignore_errors=True)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(checkout)
        action()
        assert not link.is_symlink()
        assert contents(checkout) == before


def test_inspection_finds_each_way_of_not_being_mounted(host, home):
    host.install(home)
    profiles = host.root / "profiles"
    write_profile(host, "later", '{"dsh": {"profile": {"bundles": []}}}')
    (profiles / "sdk/node_modules/dsh-remora/outbox.js").unlink()
    (profiles / "acp/node_modules/dsh-remora/package.json").write_text('{"version": "0.0.1"}')
    (profiles / "headless/cordis.patch.yml").write_text("- [")
    (profiles / "web/cordis.patch.yml").write_text("- {id: a, disabled: !!js 1 > 2}\n- {id: remora, disabled: true}")
    found = mounts(host)
    for place, cause in {"later": "not in", "sdk": "missing", "headless": "YAML", "web": "disabled"}.items():
        assert not found[place].mounted
        assert cause in found[place].problem
    assert (found["acp"].mounted, found["acp"].version) == (True, "0.0.1")
    assert "remora setup" in found["acp"].problem


def test_dsh_is_found_by_its_variable_or_its_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("DSH_HOME", " ")
    assert not Dsh().found()
    (tmp_path / ".dsh").mkdir()
    assert Dsh().found()
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "new"))
    assert Dsh().found()
    assert Dsh().history() == tmp_path / "new" / "sessions"
