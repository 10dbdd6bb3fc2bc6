"""Chinese text that has nothing to do with the sets, to fill a large project: the paragraphs of Debian's manuals.

They are fetched with apt-get, once. On another system, put their HTML files in the folder.
"""

import html
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.ranking_sets import Case
from remora.search.analysis import is_unspaced

PACKAGES = ("debian-reference-zh-cn", "debian-faq-zh-cn", "maint-guide-zh-cn", "debmake-doc")
FOLDER = Path(__file__).with_name(".work") / "debian-manuals"
SHORTEST = 20
SESSION_MESSAGES = 20


def chinese_manuals() -> Case:
    if not FOLDER.exists():
        _fetch()
    pages = (file.read_text(encoding="utf-8") for file in sorted(FOLDER.rglob("*.zh-cn.html")))
    paragraphs = (
        " ".join(html.unescape(re.sub(r"<[^>]*>", "", paragraph)).split())
        for page in pages
        for paragraph in re.findall(r"<p>(.*?)</p>", page, re.DOTALL)
    )
    texts = dict.fromkeys(text for text in paragraphs if len(text) >= SHORTEST and is_unspaced(text))
    if not texts:
        raise SystemExit(f"There is no Chinese text in {FOLDER}. Delete the folder to have it fetched again.")
    turns = [
        {"id": str(n), "session": str(n // SESSION_MESSAGES), "speaker": "user", "time": None, "text": text}
        for n, text in enumerate(texts)
    ]
    return Case("filler", "debian-zh", turns, [])


def _fetch() -> None:
    if not shutil.which("apt-get"):
        raise SystemExit(f"Unpack Debian's packages {', '.join(PACKAGES)} in {FOLDER}.")
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=scratch, check=True)
        for package in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, "unpacked"], cwd=scratch, check=True)
        FOLDER.parent.mkdir(exist_ok=True)
        shutil.move(Path(scratch, "unpacked"), FOLDER)
