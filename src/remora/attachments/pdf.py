"""Prints the text of the PDF on standard input. A process of its own, so that it can be stopped."""

import io
import logging
import os
import sys
import threading
import time

import psutil
from pypdf import PdfReader, apply_configuration
from pypdf.errors import FileNotDecryptedError, LimitReachedError

from remora import limits


def main(most_chars: int) -> str | None:
    """Returns what went wrong."""
    logging.disable()
    threading.Thread(target=_watch_memory, daemon=True).start()
    unpacked = {f"{kind}_maximum_output_length": limits.PDF_STREAM_BYTES for kind in ("zlib", "lzw", "run_length")}
    try:
        with apply_configuration(None, **unpacked):
            for page in PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages:
                text = f"{page.extract_text().strip()}\n\n"
                sys.stdout.buffer.write(text.encode(errors="replace"))
                sys.stdout.buffer.flush()
                if (most_chars := most_chars - len(text)) < 0:
                    break
    except FileNotDecryptedError:
        return "the PDF needs a password"
    except LimitReachedError:
        return "a part of the PDF is too large once unpacked"
    except Exception as error:  # A damaged PDF can raise almost anything.
        return f"the PDF is damaged ({type(error).__name__})"
    return None


def _watch_memory() -> None:
    """Only Linux could be asked to enforce it."""
    process = psutil.Process()
    while process.memory_info().rss <= limits.PDF_MEMORY_BYTES:
        time.sleep(0.02)
    print(f"reading the PDF takes more than {limits.PDF_MEMORY_BYTES >> 20} MiB of memory", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
