import pytest

from remora.errors import Conflict, Forbidden, Invalid


def ids(owner, keywords="", **filters):
    return [each["id"] for each in owner.sessions(keywords=keywords, **filters)["sessions"]]


def said_at(owner, session, *times):
    messages = [{"key": time, "role": "user", "text": f"Release notes of {time}", "time": time} for time in times]
    owner.ingest(session=session, messages=messages)


def test_every_keyword_must_occur_though_not_in_one_message(owner):
    owner.says("The cache is Redis.", "Deploys go through Argo.", session="both")
    owner.says("Redis ran out of memory.", session="one")
    assert ids(owner, "redis ARGO") == ["both"]
    assert ids(owner, "redis\u3000argo kafka") == []


@pytest.mark.parametrize(
    "keywords",
    ["备份", "灰度发布", "库", "profile", "fetchUserProfile", "RETRIES", "max_retries", "src/app.py", "ａｐｐ"],
)
def test_chinese_and_parts_of_identifiers_match(owner, keywords):
    owner.says("灰度发布前要先备份数据库", "fetchUserProfile in src/app.py ignores MAX_RETRIES", session="it")
    owner.says("发布会的灰色背景", session="other")
    assert ids(owner, keywords) == ["it"]


@pytest.mark.parametrize("keywords", ['"', "OR", "%", "_", "a:b)", "\\", "\0"])
def test_punctuation_is_plain_text(owner, keywords):
    owner.says("Nothing of the kind")
    assert ids(owner, keywords) == []


def test_a_match_is_found_behind_many_sessions_that_only_have_the_same_terms(owner, fake_clock):
    owner.says("Unrelated", "We save orders", "Call save_order first", session="old")
    for number in range(8):
        fake_clock.advance(hours=1)
        owner.says("The order in which we save", session=f"new {number}")
    assert ids(owner, "save_order", limit=2) == ["old"]


def test_a_keyword_may_be_in_the_title_alone(owner):
    owner.says("Seven days, no questions asked.", session="titled", title="退款 Refunds")
    assert ids(owner, "refunds") == ids(owner, "退款 seven") == ["titled"]
    assert ids(owner, "refunds eight") == []


def test_snippets_are_short_marked_with_their_role_and_show_each_keyword(owner):
    owner.says(*(f"Redis question number {n}. {'Filler words. ' * 25}" for n in range(5)))
    owner.says("Put it behind Envoy.", role="assistant")
    snippets = owner.sessions(keywords="redis envoy")["sessions"][0]["snippets"]
    assert [each["role"] for each in snippets] == ["user", "user", "assistant"]
    assert all(len(each["text"]) <= 200 for each in snippets)
    assert "Redis" in snippets[0]["text"]
    around = owner.read(id=snippets[-1]["id"])["detail"]["messages"]
    assert [each["role"] for each in around] == ["user", "user", "assistant"]


def test_the_newest_come_first_with_word_of_more(owner):
    for month in (2, 4, 3):
        said_at(owner, f"month {month}", f"2025-0{month}-10T12:00Z")
    reply = owner.reply("sessions", keywords="release", limit=2)
    assert [each.id for each in reply.sessions] == ["month 4", "month 3"]
    assert (reply.more, owner.reply("sessions", keywords="release", limit=3).more) == (True, False)


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ({"since": "2025-06-01"}, {"resumed", "yesterday"}),
        ({"until": "2025-04-15"}, {"resumed", "april"}),
        ({"until": "2025-04-15T09:00+08:00"}, {"resumed"}),
        ({"during": "April 2025"}, {"april"}),
        ({"during": "昨天"}, {"yesterday"}),
        ({"since": "3 days ago"}, {"yesterday"}),
        ({"since": "2025-04-01", "until": "last Friday"}, {"april", "resumed"}),
    ],
)
def test_a_session_is_in_a_window_if_something_was_said_in_it(owner, fake_clock, window, expected):
    fake_clock.set("2025-07-10T00:30+08:00")
    said_at(owner, "resumed", "2025-03-01T12:00Z", "2025-06-10T12:00Z")
    said_at(owner, "april", "2025-04-15T12:00Z")
    said_at(owner, "yesterday", "2025-07-09T01:00+08:00")
    assert set(ids(owner, "release", zone="Asia/Shanghai", **window)) == expected


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"since": "whenever"}, "since"),
        ({"since": "2025-05-01", "until": "2025-04-01"}, "empty"),
        ({"keywords": " ".join(map(str, range(40)))}, "at most 32"),
    ],
)
def test_a_bad_request_names_its_cause(owner, request_, cause):
    with pytest.raises(Invalid, match=cause):
        owner.sessions(**request_)


def test_other_projects_are_searched_only_when_asked_and_can_be_filtered_by_folder(owner):
    owner.says("Redis here", session="here")
    owner.says("Redis there", session="there", workspace="D:\\Work\\Blog")
    assert ids(owner, "redis") == ["here"]
    assert set(ids(owner, "redis", all_projects=True)) == {"here", "there"}
    assert ids(owner, "redis", all_projects=True, folder="work/blog") == ["there"]


def test_an_agent_finds_neither_other_projects_nor_its_own_conversation(owner, agent):
    owner.says("Redis here", session="here")
    owner.says("What did we say about Redis?", session="current")
    owner.says("Redis there", session="there", workspace="/elsewhere")
    found = agent.reply("search", query="redis", mode="sessions", at="today").render()
    assert [line.split()[1] for line in found.splitlines() if line.startswith("-")] == ["[here"]
    with pytest.raises(Forbidden):
        agent.search(query="redis", mode="sessions", all_projects=True)


def test_an_untitled_session_goes_by_its_first_visible_user_message(owner):
    owner.says("Hello from the assistant", role="assistant")
    owner.says("Plan the\nzebra launch", "Then the giraffe " + "launch " * 20, title="Plan the zebra")
    [found] = owner.sessions(keywords="zebra")["sessions"]
    owner.forget(id=found["snippets"][0]["id"])
    [found] = owner.sessions()["sessions"]
    assert found["title"] == ("Then the giraffe " + "launch " * 20)[:60] + "…"
    assert owner.read(id="earlier")["detail"]["title"] == found["title"]
    assert ids(owner, "zebra") == []


def test_a_forgotten_session_is_not_listed_until_it_is_brought_back(owner):
    owner.says("Redis notes", title="Redis")
    owner.forget(id="earlier")
    assert ids(owner) == ids(owner, "redis") == []
    owner.unforget(id="earlier")
    assert ids(owner, "redis") == ["earlier"]


def test_a_session_is_read_by_a_prefix_a_page_at_a_time(owner):
    texts = [f"Message {number}: {'words ' * 100}" for number in range(60)]
    owner.says(*texts, session="long-one")
    read, offset, pages = [], 0, 0
    while offset is not None:
        page = owner.read(id="long", offset=offset)["detail"]
        read += [each["text"] for each in page["messages"]]
        offset, pages = page["next_offset"], pages + 1
    assert read == texts
    assert pages > 2
    owner.says("Another", session="long-two")
    with pytest.raises(Conflict, match="long-two"):
        owner.read(id="long")


def test_the_command_finds_imported_sessions_by_message_file_name_and_document(cli, shared):
    cli("import", "dsh", shared / "dsh/homes/v4-web")
    for words in (["运费", "REFUNDS"], ["logo"], ["DOCUMENT_CANARY", "退款政策"]):
        printed = cli("sessions", *words, "--all-projects").stdout
        assert printed.count("- [session-") == 1
        assert "退款与运费 Refunds" in printed
        assert "退款政策 v2.md" in printed
