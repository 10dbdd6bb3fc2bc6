"""Remora as it is installed, away from this checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.dsh.harness import Machine, RunningDsh, eventually
from tests.projects.test_finding import git, needs_git

CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_wheel(source):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", source.parent / "dist", source)
    return next((source.parent / "dist").glob("*.whl"))


def as_git_url(source):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "release"]):
        git(source, *arguments)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, pytest.param(as_git_url, marks=needs_git)])
def test_an_installed_copy_does_the_main_job_in_dsh(package, tmp_path, monkeypatch):
    source, prefix = tmp_path / "source", tmp_path / "env"
    shutil.copytree(CHECKOUT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(prefix, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": str(prefix), "platbase": str(prefix)})
    # The libraries come from this environment, behind the new one's own copy of Remora.
    Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    python = shutil.which("python", path=paths["scripts"])
    run(python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", package(source))
    assert str(prefix) in run(python, "-c", "import remora; print(remora.__file__)", cwd=tmp_path)

    with Machine(tmp_path) as machine:
        machine.host.uninstall()
        del machine.env["PYTHONPATH"]
        environment = os.environ | machine.env | {"REMORA_HOME": str(machine.home.root)}
        run(shutil.which("remora", path=paths["scripts"]), "setup", "--yes", env=environment, cwd=tmp_path)
        workspace, said = machine.workspace(), "灰度发布前要先备份订单数据库。"
        with RunningDsh(machine) as dsh:
            dsh.chat(workspace).say(said)
            eventually(lambda: machine.found(workspace, said))
            assert said in dsh.chat(workspace).say("灰度发布前要做什么？").prompt
