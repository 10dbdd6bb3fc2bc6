"""What an import brought over, and what it could not."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from remora.migrating.records import Note, Outcome

_KEYS_SHOWN = 5
_FATES = {"added": "added", "updated": "updated", "known": "here already", "left_out": "left out"}


@dataclass
class BankReport:
    bank: str | None
    project: str
    has_folder: bool
    outcome: Outcome = field(default_factory=Outcome)
    conversations: set[str] = field(default_factory=set)

    def add(self, outcome: Outcome) -> None:
        for kind, fates in outcome.counts.items():
            for fate, number in fates.items():
                self.outcome.count(kind, fate, number)
        for note in outcome.notes:
            self.note(note)

    def note(self, note: Note) -> None:
        self.outcome.notes.append(note)
        self.outcome.count(note.kind, "left_out", note.left_out)

    def data(self) -> dict[str, Any]:
        where = {"bank": self.bank, "project": self.project, "has_folder": self.has_folder}
        return where | {"conversations": len(self.conversations)} | self.outcome.model_dump()

    def lines(self) -> list[str]:
        lines = [f"{self.bank} → project {self.project}" if self.bank else f"Into project {self.project}"]
        for kind, fates in self.outcome.counts.items():
            talks = len(self.conversations) if kind == "message" else 0
            what = _plural(kind) + f" of {talks:,} {_plural('conversation', talks)}" * bool(talks)
            lines.append(f"  {what}: " + ", ".join(f"{fates[e]:,} {_FATES[e]}" for e in _FATES if e in fates))
        lines += [] if self.outcome.counts else ["  nothing"]
        alike = defaultdict(list)
        for note in self.outcome.notes:
            alike[not note.left_out, note.kind, note.reason].append(note)
        for (came, kind, reason), notes in sorted(alike.items()):
            keys, count = list(dict.fromkeys(note.key for note in notes)), sum(note.left_out for note in notes)
            more = f" and {len(keys) - _KEYS_SHOWN:,} more, which --json lists" * (len(keys) > _KEYS_SHOWN)
            named = ", ".join(keys[:_KEYS_SHOWN]) + more
            what = f"Note on {kind} {named}" if came else f"Left out {count:,} {_plural(kind, count)} ({named})"
            lines.append(f"  {what}: {reason.rstrip('.')}.")
        if not self.has_folder and self.outcome.counts:
            lines.append(
                f'  No folder uses this project yet. To choose one: remora project relink "{self.project}" FOLDER'
            )
        return lines


@dataclass
class Report:
    source: str
    origin: str
    """Its address or path."""
    dry_run: bool
    banks: list[BankReport] = field(default_factory=list)
    resumed: bool = False
    stopped: str | None = None
    """Why it did not get to the end."""

    @property
    def ok(self) -> bool:
        return not self.stopped and not any(note.fault for bank in self.banks for note in bank.outcome.notes)

    def data(self) -> dict[str, Any]:
        added = sum(fates.get("added", 0) for bank in self.banks for fates in bank.outcome.counts.values())
        return vars(self) | {"ok": self.ok, "added": added, "banks": [bank.data() for bank in self.banks]}

    def render(self) -> str:
        lines = [f"From {self.source} at {self.origin}" + ", as a dry run: nothing was written" * self.dry_run]
        lines += [line for bank in self.banks for line in bank.lines()]
        if self.resumed:
            lines.append("This went on from a run that had stopped, and does not count what that one finished.")
        elif not self.banks:
            lines.append("There is nothing there.")
        if self.stopped:
            lines.append(f"Stopped: {self.stopped} The same command goes on from here.")
        return "\n".join(lines)


def _plural(kind: str, count: int = 2) -> str:
    return kind if count == 1 else {"entity": "entities", "alias": "aliases"}.get(kind, f"{kind}s")
