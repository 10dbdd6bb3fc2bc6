"""The size of a fresh virtual environment for each system, pip and bytecode included."""

import tempfile
from argparse import Namespace
from pathlib import Path

from benchmarks import report
from benchmarks.measuring import folder_mib
from benchmarks.peers.install import create_environment, peer_environment, postgres_environment


def run(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        create_environment(Path(folder), [str(report.ROOT)])
        sizes = {"Remora": folder_mib(Path(folder))}
    if options.peers:
        database = folder_mib(postgres_environment(options.work))
        sizes["mem0"] = folder_mib(peer_environment(options.work, "mem0"))
        for label, name in (("lean", "hindsight-lean"), ("default", "hindsight")):
            sizes[f"Hindsight {label}, with PostgreSQL"] = folder_mib(peer_environment(options.work, name)) + database
    report.write_section("size", report.table(["", "Install without models, MiB"], sizes.items()), options.page)
