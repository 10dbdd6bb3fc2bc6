"""Claude Code starts a fork with a copy of its parent's messages, under the same keys and with no mark on them."""

import os
from dataclasses import replace

from sqlalchemy import select

from remora.app import App
from remora.archive.transcript import Transcript
from remora.sources import claude_code
from remora.sources.copy_tables import first_seen
from remora.store.database import batches, insert_missing


def reading_order(host: str, stat: os.stat_result) -> float:
    """Newest first, except that a parent must be seen before its fork. Linux does not tell when a file was made."""
    return float(getattr(stat, "st_birthtime", stat.st_mtime)) if host == claude_code.AGENT else -stat.st_mtime


def without_copies(app: App, transcript: Transcript) -> Transcript:
    """A message belongs to the session it was first seen in, even if it was not kept there or has been purged since."""
    if transcript.agent != claude_code.AGENT or transcript.subagent or not transcript.messages:
        return transcript
    # Made-up transcripts number their messages alike, so the time is part of what makes a copy.
    keys = [f"{each.key} {each.time}" for each in transcript.messages]
    owners: dict[str, str] = {}
    with app.db.write() as connection:
        insert_missing(connection, first_seen, [{"key": key, "session": transcript.session} for key in keys])
        for batch in batches(keys):
            others = select(first_seen).where(first_seen.c.key.in_(batch), first_seen.c.session != transcript.session)
            owners |= {row.key: row.session for row in connection.execute(others)}
    own = [each for each, key in zip(transcript.messages, keys, strict=True) if key not in owners]
    parent = next((owners[key] for key in reversed(keys) if key in owners), None)
    return replace(transcript, messages=own, parent=transcript.parent or parent)
