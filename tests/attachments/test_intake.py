import io
import shutil

import pytest
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DecodedStreamObject, DictionaryObject, NameObject

from remora import clock, limits
from remora.jobs.worker import Worker
from tests.store.on_postgresql import kept_by

KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def pdf(*pages, password=None):
    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    font = dictionary(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    described = dictionary(Subtype=NameObject("/CIDFontType0"), BaseFont=NameObject("/STSong-Light"))
    chinese = dictionary(
        Subtype=NameObject("/Type0"), Encoding=NameObject("/UniGB-UTF16-H"), DescendantFonts=ArrayObject([described])
    )
    for text in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        encoding = "ascii" if text.isascii() else "utf-16-be"
        lines = " 0 -20 Td ".join(f"<{line.encode(encoding).hex()}> Tj" for line in text.split("\n"))
        content.set_data(f"BT /F1 12 Tf 50 700 Td {lines} ET".encode())
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F1=font if text.isascii() else chinese))
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(stream := io.BytesIO())
    return stream.getvalue()


def listed(owner, **filters):
    return owner.media(**filters)["attachments"]


def on_disk(home):
    return b"".join(kept_by(home.root).values())


def test_names_and_small_documents_are_searchable_without_waiting_for_a_job(owner, attach):
    attach("退款政策.md", "\ufeff# Policy\r\n七天无理由 narwhal\r\n")
    attach("checkout_mockup.png", b"\x89PNG....", kind="image")
    assert owner.finds("narwhal") == ["退款政策.md\n# Policy\n七天无理由 narwhal"]
    assert owner.finds("mockup") == ["checkout_mockup.png"]
    [session] = owner.sessions(keywords="see 无理由 mockup")["sessions"]
    assert {each["name"] for each in session["attachments"]} == {"退款政策.md", "checkout_mockup.png"}
    assert [each["role"] for each in session["snippets"]].count("attachment") == 2


def test_the_text_of_pdfs_and_large_documents_follows_from_a_job(app, owner, attach):
    attach("contract.pdf", pdf("First page", "Penalty for the walrus"))
    attach("big.log", "routine line\n" * 25_000 + "a lone penguin")
    assert owner.finds("contract") == ["contract.pdf"]
    assert owner.finds("walrus") == owner.finds("penguin") == []
    Worker(app).drain()
    assert owner.finds("walrus") == ["contract.pdf\nFirst page\n\nPenalty for the walrus"]
    assert owner.sessions(keywords="penguin walrus")["sessions"]


def test_a_chinese_word_that_a_pdf_breaks_over_two_lines_is_found(app, owner, attach):
    attach("合同.pdf", pdf("逾期须支付违\n约金"))
    Worker(app).drain()
    assert owner.sessions(keywords="违约金")["sessions"][0]["snippets"][0]["text"] == "合同.pdf 逾期须支付违约金"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("退款政策".encode("gbk"), "neither UTF-8"),
        (b"PK\x03\x04\0\0", "neither UTF-8"),
        (b"%PDF-1.7 and then nothing", "damaged"),
        (pdf("secret", password="open sesame"), "password"),
        (pdf(""), "no text"),
    ],
    ids=["gbk", "zip", "damaged", "encrypted", "scanned"],
)
def test_a_document_that_cannot_be_read_keeps_its_name_and_says_why(app, owner, attach, data, cause):
    attach("ledger.bin", data)
    Worker(app).drain()
    assert cause in listed(owner)[0]["note"]
    assert owner.finds("ledger") == ["ledger.bin"]
    assert owner.status()["last_error"] is None


def test_size_and_time_are_bounded(app, owner, attach, monkeypatch):
    monkeypatch.setattr(limits, "PDF_SECONDS", 0.001)
    monkeypatch.setattr(limits, "DOCUMENT_CHARS", 40)
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 5000)
    attach("slow.pdf", pdf("walrus"))
    attach("long.txt", f"The narwhal has {KEY} and a penguin")
    attach("huge.txt", "dolphin " * 1000)
    Worker(app).drain()
    notes = {each["name"]: each["note"] for each in listed(owner)}
    assert "stopped after" in notes["slow.pdf"]
    assert "first 40 characters" in notes["long.txt"]
    assert "larger than" in notes["huge.txt"]
    assert owner.finds("narwhal") == ["long.txt\nThe narwhal has"]


def test_a_document_is_read_a_page_at_a_time(owner, attach):
    text = "".join(f"Clause {number}.\n" for number in range(1500)).strip()
    attach("terms.txt", text)
    [named] = owner.read(id="earlier")["detail"]["attachments"]
    first = owner.read(id=named["id"])["detail"]
    second = owner.read(id=named["id"], offset=first["next_offset"])["detail"]
    assert (first["text"] + second["text"], second["next_offset"]) == (text, None)


def test_a_file_that_is_not_what_its_digest_says_is_neither_read_nor_exported(owner, attach, tmp_path):
    attach("claimed.txt", "somebody else's narwhal", digest="0" * 64)
    assert owner.finds("narwhal") == []
    [each] = listed(owner, export=str(tmp_path / "out"))
    assert "not the one that was attached" in each["not_exported"]
    assert list((tmp_path / "out").iterdir()) == []


def test_secrets_and_private_parts_reach_no_file_and_export_still_works(home, owner, attach, tmp_path):
    stored = attach(f"{KEY}.txt", f"narwhal {KEY} <private>walrus</private>")
    assert owner.finds("narwhal")
    assert KEY.encode() not in on_disk(home)
    assert b"walrus" not in on_disk(home)
    listed(owner, export=str(tmp_path / "out"))
    assert [file.read_bytes() for file in (tmp_path / "out").iterdir()] == [stored.read_bytes()]


def test_the_file_of_a_private_message_or_of_a_time_with_capture_off_stays_out(owner, attach, fake_clock):
    attach("salary.txt", "narwhal", saying="<private>my payslip</private>")
    owner.switch(capture=False, level="project")
    fake_clock.advance(hours=2)
    owner.switch(capture=True, level="project")
    attach("then.txt", "walrus", saying="", time=fake_clock.now - clock.HOUR)
    attach("now.txt", "penguin", saying="")
    assert [each["name"] for each in listed(owner)] == ["now.txt"]


@pytest.mark.parametrize("target", ["message", "session", "attachment"])
def test_forgetting_and_purging_reach_an_attachment_and_it_does_not_come_back(home, owner, attach, target):
    time = clock.now() - 1000
    stored = attach("narwhal.txt", "walrus tusks", time=time)
    id_ = {
        "message": owner.read(id="earlier")["detail"]["messages"][0]["id"],
        "session": "earlier",
        "attachment": listed(owner)[0]["id"],
    }[target]
    owner.forget(id=id_)
    attach("narwhal.txt", "walrus tusks", time=time)
    assert listed(owner) == owner.finds("narwhal walrus") == []
    owner.unforget(id=id_)
    assert owner.finds("walrus") == ["narwhal.txt\nwalrus tusks"]
    owner.forget(id=id_, purge=True)
    attach("narwhal.txt", "walrus tusks", time=time)
    assert listed(owner) == []
    assert b"walrus" not in on_disk(home)
    assert b"narwhal" not in on_disk(home)
    assert stored.exists()


def test_a_purged_fact_is_cut_out_of_a_document_that_states_it(home, owner, attach):
    statement = "The vault code for staging is zebra-7741"
    attach(
        "runbook.md",
        f"Restart the workers first, then drain the queue and wait.\n{statement}.\nTell the team afterwards.",
    )
    owner.forget(id=owner.store(text=statement)["id"], purge=True)
    assert b"zebra-7741" not in on_disk(home)
    assert "Restart the workers" in owner.read(id=listed(owner)[0]["id"])["detail"]["text"]


def test_a_document_forgotten_before_it_is_read_stays_hidden(app, owner, attach):
    attach("contract.pdf", pdf("walrus"))
    owner.forget(id="earlier")
    Worker(app).drain()
    assert owner.finds("walrus") == []
    owner.unforget(id="earlier")
    assert owner.finds("walrus")


def test_a_file_attached_twice_is_listed_once_and_forgotten_everywhere(owner, attach):
    attach("terms.txt", "walrus", saying="Here")
    attach("terms.txt", "walrus", saying="Here again")
    attach("terms.txt", "walrus", session="later")
    assert sorted(each["session"] for each in listed(owner)) == ["earlier", "later"]
    owner.forget(id=listed(owner)[0]["id"])
    assert listed(owner) == owner.finds("walrus") == []


def test_retention_takes_attachments_with_their_session(app, home, owner, attach):
    attach("old.txt", "walrus", saying="", time=clock.now() - 40 * clock.DAY)
    home.config.write_text("retention_days = 30")
    worker = Worker(app)
    worker.start()
    worker.stop()
    worker.drain()
    assert listed(owner) == owner.finds("walrus") == []


def test_files_that_were_missing_are_found_by_importing_the_whole_home(owner, shared, tmp_path):
    source = shared / "dsh/homes/v4-web"
    shutil.copytree(source / "sessions", tmp_path / "copy" / "sessions")
    owner.import_dsh(path=str(tmp_path / "copy"))
    assert [each["exists"] for each in listed(owner, all_projects=True)] == [False, False]
    owner.import_dsh(path=str(source))
    assert [each["exists"] for each in listed(owner, all_projects=True)] == [True, True]
    assert owner.finds("DOCUMENT_CANARY", all_projects=True)
