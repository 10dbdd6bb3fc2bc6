"""The child process that downloads and converts a model. It reports in JSON lines of [code, message]."""

import io
import json
import os
import shutil
import sys
import threading
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock
from huggingface_hub import HfApi, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import tqdm

from remora.errors import Invalid, RemoraError, Unavailable
from remora.search.embedding.loading import WEIGHT_FILES, NotDownloaded, cache_folder

REQUIRED_FILES = ("config.json", "tokenizer.json")
OPTIONAL_FILES = (
    "sentencepiece.bpe.model",
    "modules.json",
    "1_Pooling/config.json",
    "config_sentence_transformers.json",
)


def report(message: str, code: str = "progress") -> None:
    print(json.dumps([code, message]), flush=True)


class DownloadProgress(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        options |= {"disable": False, "file": io.StringIO(), "mininterval": 0.5}
        super().__init__(*args, **options)  # type: ignore[no-untyped-call]

    def display(self, *_: Any, **__: Any) -> None:
        if self.total and self.total > 1e6:
            report(f"Downloading the embedding model: {self.n / 1e6:.0f} of {self.total / 1e6:.0f} MB")


def downloaded(name: str) -> Path | None:
    config = try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    has_weights = any((folder / file).is_file() for file in WEIGHT_FILES)
    return folder if has_weights and all((folder / file).is_file() for file in REQUIRED_FILES) else None


def fetch(name: str, mirror: str | None) -> Path:
    # The user's hub token is never sent, since a mirror is somebody else's server.
    offered = HfApi(endpoint=mirror, token=False).list_repo_files(name)
    weights = [file for file in WEIGHT_FILES if file in offered][:1]
    # Weights come last, so that having them means having everything.
    for file in (*REQUIRED_FILES, *OPTIONAL_FILES, *weights):
        if file in offered:
            hf_hub_download(name, file, endpoint=mirror, token=False, tqdm_class=DownloadProgress)
    folder = downloaded(name)
    if folder is None:
        raise Invalid(f"{name} lacks one of config.json, tokenizer.json and {' or '.join(WEIGHT_FILES)}.")
    return folder


def on_disk(name: str) -> Path | None:
    if Path(name).is_absolute():
        return Path(name)
    try:
        validate_repo_id(name)
    except HFValidationError as error:
        raise Invalid(f"The embedding model {name!r} is neither a folder nor a hub name.") from error
    return downloaded(name)


def fetch_or_explain(name: str, mirror: str | None) -> Path:
    try:
        return fetch(name, mirror and mirror.rstrip("/"))
    except RemoraError:
        raise
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the system's.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise Unavailable(
            f"Could not download {name} from {mirror or 'the model hub'}: {cause.rstrip('.')}. Check the name, "
            "set embedding_mirror to a mirror that you can reach, or set embedding_model to a folder with the model."
        ) from error


def prepare(name: str, download: bool, mirror: str | None) -> None:
    target = cache_folder(name)
    if not on_disk(name) and not download:
        raise NotDownloaded(f"The embedding model {name} has not been downloaded. Run `remora setup` to get it.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.is_dir():
            return
        source = on_disk(name) or fetch_or_explain(name, mirror)
        report("Preparing the embedding model")
        from remora.search.embedding.convert import convert

        scratch = Path(f"{target}.partial")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        convert(name, source, scratch)
        # The folder's name promises whole files, even after a power cut.
        for file in scratch.iterdir():
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
        scratch.rename(target)


def leave_with(parent: psutil.Process) -> None:
    parent.wait()
    os._exit(1)


def main() -> None:
    request = json.loads(sys.argv[1])
    threading.Thread(target=leave_with, args=[psutil.Process(request.pop("parent"))], daemon=True).start()
    try:
        prepare(**request)
    except RemoraError as error:
        report(str(error), error.code)
    except OSError as error:
        report(f"Could not prepare the embedding model: {error}", Unavailable.code)
    except Exception as error:
        report(f"{request['name']} cannot be read as an embedding model: {error!r}", Invalid.code)


if __name__ == "__main__":
    main()
