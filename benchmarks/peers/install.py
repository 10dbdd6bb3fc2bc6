"""Installs each peer in an environment of its own, once."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

TORCH = "torch==2.13.0"
REQUIREMENTS = {
    "mem0": [TORCH, "mem0ai==2.2.1", "sentence-transformers"],
    "hindsight-lean": ["hindsight-api-slim[local-onnx]==1.1.0"],
    "hindsight": [TORCH, "hindsight-api==1.1.0"],
}


def program(environment: Path, name: str) -> Path:
    return environment / ("Scripts" if os.name == "nt" else "bin") / name


def create_environment(environment: Path, requirements: list[str]) -> None:
    subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
    pip = [program(environment, "python"), "-m", "pip", "install", "--quiet"]
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if TORCH in requirements:
        # Alone first, so that a CUDA build is noticed before its gigabytes of libraries are fetched.
        subprocess.run([*pip, "--no-deps", TORCH], env=variables, check=True)
        if any(environment.rglob("*torch_cuda.*")):
            sys.exit(f"pip chose a CUDA build of {TORCH}. Point PIP_FIND_LINKS or PIP_EXTRA_INDEX_URL at a CPU build.")
    subprocess.run([*pip, *requirements], env=variables, check=True)


def peer_environment(work: Path, name: str) -> Path:
    environment = work / name
    receipt, wanted = environment / "installed.txt", "\n".join(REQUIREMENTS[name])
    if not receipt.exists() or receipt.read_text(encoding="utf-8") != wanted:
        print(f"Installing {name} in {environment}", flush=True)
        create_environment(environment, REQUIREMENTS[name])
        receipt.write_text(wanted, encoding="utf-8")
    return environment


def postgres_environment(work: Path) -> Path:
    environment = work / "postgres"
    if not program(environment, "initdb").exists():
        if not shutil.which("micromamba"):
            sys.exit(
                "Hindsight needs PostgreSQL with pgvector, which is installed with micromamba. Install that first."
            )
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", environment, "--channel", "conda-forge"]
        subprocess.run([*create, "postgresql", "pgvector"], check=True)
    return environment
