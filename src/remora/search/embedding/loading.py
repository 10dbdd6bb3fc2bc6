"""Finds a model in the cache, having a child process download and convert it the first time."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from remora.errors import Invalid, Unavailable
from remora.search.embedding.model import Model

# Raise it when the converted files change, so that old ones are made again.
FORMAT = 2
WEIGHT_FILES = ("model.safetensors", "onnx/model.onnx")

Progress = Callable[[str], None]


class NotDownloaded(Unavailable):
    """The model is not on this computer, and downloading was not allowed."""

    code = "not_downloaded"


def load_model(
    name: str, *, download: bool = True, mirror: str | None = None, progress: Progress | None = None
) -> Model:
    """Load a model by hub name or folder. `progress` is given short sentences, and may raise to cancel.

    Raises Invalid for a model that cannot work, and Unavailable for one that could not be fetched.
    """
    folder = Path(name).expanduser()
    if folder.is_dir():
        name = str(folder.resolve())
    elif folder.is_absolute():
        raise Invalid(f"The embedding model's folder {name} does not exist.")
    converted = cache_folder(name)
    if not converted.is_dir():
        _prepare({"name": name, "download": download, "mirror": mirror, "parent": os.getpid()}, progress)

    from remora.search.embedding.local import LocalModel

    try:
        return LocalModel(converted)
    except Exception as error:  # Each library has error types of its own for a damaged file.
        raise Invalid(
            f"The embedding model in {converted} cannot be loaded ({error}). Delete that folder to have it made again."
        ) from error


def cache_folder(name: str) -> Path:
    """A place in huggingface_hub's assets cache, worked out here because that library is slow to import."""
    base = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    home = os.environ.get("HF_HOME", f"{base}/huggingface")
    assets = Path(os.path.expandvars(os.environ.get("HF_ASSETS_CACHE", f"{home}/assets"))).expanduser()
    source = Path(name)
    identity = [name]
    if source.is_absolute():
        files = [source / file for file in WEIGHT_FILES]
        identity += [f"{file.stat().st_size} {file.stat().st_mtime_ns}" for file in files if file.is_file()]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]
    return assets / "remora" / f"embedding-{FORMAT}" / f"{source.name[:60]}-{digest}"


def _prepare(request: dict[str, object], progress: Progress | None) -> None:
    # Converting takes several times the memory that running does, and a child gives all of it back.
    command = [sys.executable, "-P", "-m", "remora.search.embedding.prepare", json.dumps(request)]
    # Without Xet, files come from the hub or mirror itself and from no further service.
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_XET": "1"}
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | quiet,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as child:
        try:
            for line in child.stdout or ():
                code, message = json.loads(line)
                for kind in (Invalid, NotDownloaded, Unavailable):
                    if code == kind.code:
                        raise kind(message)
                if progress:
                    progress(message)
        except BaseException:
            child.kill()
            raise
    if child.returncode:
        raise Unavailable(f"Preparing the embedding model stopped with exit code {child.returncode}.")
