from urllib.parse import quote


def archive(served, content, title="DSH 会话:继续"):
    body = {"content": content, "title": title, "tags": ["dsh", "会话存档"], "client_key": f"dsh-{hash(content)}"}
    return served.ok("POST /ingest/async", body)["job_id"]


def test_sessions_with_one_title_are_both_kept_and_a_retry_is_the_same_job(served):
    first, second = (archive(served, f"助手结论:熔断阈值设为 {number}") for number in (30, 45))
    assert 0 < first < 2**53
    assert first == archive(served, "助手结论:熔断阈值设为 30") != second
    results = served.ok("GET /search", q="熔断", limit=3, hybrid="false", rerank="false")["results"]
    assert {each["snippet"] for each in results} == {"助手结论:熔断阈值设为 30", "助手结论:熔断阈值设为 45"}
    assert served.native("read", "exomind", id=results[0]["path"])["detail"]["document"]["tags"] == ["dsh", "会话存档"]


def test_a_title_cut_inside_an_emoji_is_taken(served):
    archive(served, "The kiln cools overnight", title="DSH 会话:\ud83d")
    assert served.ok("GET /search", q="kiln")["results"][0]["title"].startswith("DSH 会话:")


def test_a_question_cites_its_pages_and_keeps_to_its_tags(served):
    archive(served, "The otter migration runs at night")
    answer = served.ok("POST /query", {"question": "When does the otter migration run?", "tags": ["会话存档", "x"]})
    assert "at night" in answer["answer"]
    assert answer["pages_used"] == len(answer["pages"]) == 1
    assert served.ok("POST /query", {"question": "otter migration", "tags": ["other"]})["pages"] == []


def test_an_entity_comes_with_its_neighbours(served):
    served.native("store", "exomind", text="The heron_queue feeds src/heron_worker.py")
    name = quote("src/heron_worker.py", safe="")
    entity = served.ok(f"GET /entities/{name}")
    assert "feeds" in entity["description"]
    assert "heron_queue" in [each["entity"] for each in entity["relationships"]]
    assert "heron_queue" in [each["name"] for each in served.ok(f"GET /relations/{name}", depth=2)["relations"]]
    served.refusal(404, "GET /entities/nobody_at_all")


def test_what_is_not_supported_says_so(served):
    assert "rerank" in served.refusal(422, "GET /search", q="x", rerank="true")
    assert "does not support" in served.refusal(404, "GET /keywords")
