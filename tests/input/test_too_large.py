"""Input far past a limit is refused by a process that could not hold it."""

import io
import os
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
import zstandard
from pypdf import PdfWriter
from pypdf.generic import NameObject, StreamObject

import remora
from tests.attachments.test_intake import pdf
from tests.sources.test_dsh import HEADER, frame

GIB = 1 << 30
_CAPPED = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
from remora.assembly import load_declarations
from remora.documents.files import read_file
from remora.errors import RemoraError
from remora.home import Home
from remora.migrating import cognition
from remora.pages.content_operations import read_page_file
from remora.recall.notes import read_notes
from remora.repository.manifests import read_manifest
from remora.safekeeping.export_file import read_export
from remora.settings import Settings, load_settings
from remora.sources import claude_code, codex, dsh
from remora.sources.reading import UnreadableArchive
load_declarations()
for line in sys.argv[1:]:
    try:
        print(repr(eval(line)))
    except (RemoraError, UnreadableArchive, MemoryError) as error:
        print(repr(error))
"""
_CASES = {
    "bytearray(1 << 30)": "MemoryError",
    "dsh.read(Path('one-line.zstd'))": "too large",
    "dsh.read(Path('many-lines.zstd'))": "expands more than",
    **{f"{host}.read(Path('config.toml'))": "a line is longer" for host in ("dsh", "claude_code", "codex")},
    "list(read_export(Path('deep.json')))": "levels deep",
    "list(cognition.read(Path('deep.json')))": "nested too deep",
    "list(cognition.read(Path('config.toml')))": "is over",
    "load_settings(Home('.'))": "larger than",
    "read_page_file(Path('config.toml'))": "at most",
    "read_notes(Settings(notes=['config.toml']), str(Path.cwd()), None)": "larger than",
    "read_file(Path('config.toml'), 'a', 'user', Settings())": "larger than",
    "read_file(Path('a.pdf'), 'a', 'user', Settings())": "too large once unpacked",
    "read_manifest('.github/workflows/a.yml', Path('a.yml').read_text(), set())": "['`make test`']",
}


def swelling_pdf():
    """Its page of a megabyte unpacks to a gigabyte."""
    packer = zlib.compressobj()
    first, later = (packer.compress(b" " * (1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    writer, content, file = PdfWriter(io.BytesIO(pdf("A page"))), StreamObject(), io.BytesIO()
    content.set_data(first + later * 1023)
    content[NameObject("/Filter")] = NameObject("/FlateDecode")
    writer.pages[0][NameObject("/Contents")] = writer._add_object(content)
    writer.write(file)
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_what_would_take_gigabytes_is_refused_within_512_mib(tmp_path):
    for name, piece in {"one-line": b"x" * (1 << 20), "many-lines": b"x" * (1 << 20) + b"\n"}.items():
        (tmp_path / f"{name}.zstd").write_bytes(frame(HEADER) + zstandard.compress(piece) * 8192)
    with (tmp_path / "config.toml").open("wb") as sparse:
        sparse.truncate(2 * GIB)
    (tmp_path / "deep.json").write_text('{"tables": ' + "[" * 100_000)
    (tmp_path / "a.pdf").write_bytes(swelling_pdf())
    step, steps, jobs = "make test\\n" * 2000, "*step, " * 2000, "".join(f"j{n}: *job, " for n in range(2000))
    (tmp_path / "a.yml").write_text(f'a: &step {{run: "{step}"}}\nb: &job {{steps: [{steps}]}}\njobs: {{{jobs}}}')
    done = subprocess.run(
        [sys.executable, "-c", _CAPPED, *_CASES],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(Path(remora.__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    for (case, cause), said in zip(_CASES.items(), done.stdout.splitlines(), strict=True):
        assert cause in said, case


def test_the_pdf_reader_stops_itself_past_its_memory():
    code = (
        "from remora import limits; from remora.attachments.pdf import main; limits.PDF_MEMORY_BYTES = 1 << 20; main(9)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        assert reader.wait(300) == 1
        assert b"more than 1 MiB of memory" in reader.stderr.read()
