"""Prints the text of the PDF on standard input. A process of its own, so that it can be stopped."""

import io
import logging
import sys

from pypdf import PdfReader
from pypdf.errors import FileNotDecryptedError


def main(most_chars: int) -> str | None:
    """Returns what went wrong."""
    logging.disable()
    try:
        for page in PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages:
            text = f"{page.extract_text().strip()}\n\n"
            sys.stdout.buffer.write(text.encode(errors="replace"))
            sys.stdout.buffer.flush()
            if (most_chars := most_chars - len(text)) < 0:
                break
    except FileNotDecryptedError:
        return "the PDF needs a password"
    except Exception as error:  # A damaged PDF can raise almost anything.
        return f"the PDF is damaged ({type(error).__name__})"
    return None


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
