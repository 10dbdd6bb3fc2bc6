"""Carries what a reader yields to the service, in batches, and keeps its place."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from remora import limits
from remora.errors import RemoraError
from remora.files import remove
from remora.home import Home
from remora.migrating import cognition
from remora.migrating.configs import Config
from remora.migrating.records import Bank, Conversation, Done, Item, Note, Outcome, Record
from remora.migrating.report import BankReport, Report
from remora.migrating.server import Server
from remora.projects.banks import PER_REPOSITORY, bank_workspace
from remora.projects.folders import Folder
from remora.store.ids import derived_id

_BATCH_RECORDS = 1000
# As JSON, a character takes up to twelve bytes.
_BATCH_CHARS = 1_000_000


@dataclass(frozen=True)
class Order:
    """What the user asked for."""

    source: str
    workspace: str
    chosen: bool = False
    """The workspace was named, and is not just where the command runs."""
    project: str | None = None
    banks: Sequence[str] = ()
    dry_run: bool = False


class Progress:
    """The parts that a stopped run finished, as digests, a line each."""

    def __init__(self, home: Home, order: Order, origin: str) -> None:
        where = order.project or order.workspace * order.chosen
        self._file = home.root / "imports" / derived_id(order.source, origin, where, *order.banks)
        self._kept = not order.dry_run
        self.done = set(self._file.read_bytes().split()) if self._kept and self._file.exists() else set()

    def __contains__(self, part: object) -> bool:
        return derived_id("", str(part)).encode() in self.done

    def save(self, parts: Sequence[str]) -> None:
        if self._kept and parts:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a", encoding="utf-8") as file:
                file.writelines(f"\n{derived_id('', part)}" for part in parts)

    def finish(self) -> None:
        if self._kept:
            remove(self._file)


class Move:
    def __init__(self, call: Callable[..., dict[str, Any]], home: Home, order: Order, tell: Callable[..., None]):
        """`call` runs an operation, and `tell(text, at_once=False)` shows progress."""
        self._call, self._home, self._order, self._tell = call, home, order, tell
        self._asked: dict[str, Any] = {}
        self._where: dict[str, Any] = {}
        self._settled = False
        self._batch: list[dict[str, Any]] = []
        self._parts: list[str] = []
        self._waiting = self._chars = self._sent = 0

    def from_files(self, path: Path) -> Report:
        return self._run(str(path), lambda _: cognition.read(path))

    def from_server(self, config: Config) -> Report:
        reader = import_module(f"remora.migrating.{self._order.source}")
        with closing(Server(config, lambda text: self._tell(text, at_once=True))) as server:
            return self._run(config.url, lambda done: reader.read(server, self._order.banks, done))

    def _run(self, origin: str, read: Callable[[Progress], Iterable[Item]]) -> Report:
        self._progress = Progress(self._home, self._order, origin)
        self._report = report = Report(self._order.source, origin, self._order.dry_run)
        report.resumed = bool(self._progress.done)
        try:
            try:
                for item in read(self._progress):
                    self._take(item)
            finally:
                self._send()
        except (RemoraError, KeyboardInterrupt) as error:
            if not report.banks:
                raise
            report.stopped = str(error) or "Interrupted."
        else:
            self._progress.finish()
        return report

    def _take(self, item: Item) -> None:
        if isinstance(item, Done):
            # After a fault, the next run must look at the bank again.
            if not (self._report.banks and item.part == self._report.banks[-1].bank and not self._report.ok):
                self._parts.append(item.part)
        elif isinstance(item, Bank):
            self._send()
            self._open(item)
        else:
            if not self._report.banks:
                self._open(None)
            if isinstance(item, Note):
                self._report.banks[-1].note(item)
            else:
                self._queue(item)

    def _open(self, bank: Bank | None) -> None:
        """Only asks where it would go, so that an empty bank leaves no project behind."""
        order, workspace, folder = self._order, self._order.workspace, "chosen"
        if bank and not (order.chosen or order.project):
            is_here = bank.name == PER_REPOSITORY + Folder.at(workspace).root().name
            mapped = bank.folder if bank.folder and Path(bank.folder).is_dir() else None
            workspace, folder = mapped or workspace, "likely" if mapped or is_here else "unrelated"
        self._asked = {"workspace": workspace, "project": order.project, "folder": folder}
        self._asked |= {"bank": bank.name, "aliases": bank.aliases} if bank else {}
        reply = self._call("import_destination", **self._asked, dry_run=True)
        name = Folder.at(workspace).root().name
        if bank and folder == "unrelated":
            workspace, name = bank_workspace(bank.name), bank.name
        self._where, self._settled = {"workspace": workspace, "project": reply["id"]}, order.dry_run
        self._report.banks.append(BankReport(bank.name if bank else None, reply["name"] or name, reply["has_folder"]))

    def _settle(self) -> None:
        reply = self._call("import_destination", **self._asked, first=not self._sent)
        self._where["project"], self._settled = reply["id"], True
        for taken in reply["taken"]:
            self._report.banks[-1].note(Note(kind="alias", key=taken, reason="the name leads to another project here"))

    def _queue(self, record: Record) -> None:
        report, said = self._report.banks[-1], record.messages if isinstance(record, Conversation) else []
        chars = sum(len(each.text) for each in said) + len(getattr(record, "text", ""))
        if len(said) > _BATCH_RECORDS or (len(said) > 1 and chars > _BATCH_CHARS):
            for part in (said[: len(said) // 2], said[len(said) // 2 :]):
                self._queue(record.model_copy(update={"messages": part}))
            return
        if chars > limits.RECORD_CHARS:
            reason = f"it has over {limits.RECORD_CHARS:,} characters"
            report.note(Note(kind="message" if said else record.kind, key=record.key, reason=reason))
            return
        if self._waiting >= _BATCH_RECORDS or self._chars + chars > _BATCH_CHARS:
            self._send()
        if said:
            report.conversations.add(record.key)
        self._batch.append(record.model_dump(exclude_defaults=True) | {"kind": record.kind})
        self._waiting += len(said) or 1
        self._chars += chars
        self._tell(f"Importing {report.bank or self._order.source}: {self._sent + self._waiting:,} records read")

    def _send(self) -> None:
        batch, parts, waiting = self._batch, self._parts, self._waiting
        self._batch, self._parts, self._waiting, self._chars = [], [], 0, 0
        if batch:
            if not self._settled:
                self._settle()
            self._sent += waiting
            order = self._order
            reply = self._call(
                "import_records", **self._where, source=order.source, records=batch, dry_run=order.dry_run
            )
            self._report.banks[-1].add(Outcome.model_validate(reply["outcome"]))
        self._progress.save(parts)
