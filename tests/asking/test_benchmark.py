"""The answer-accuracy run, end to end. The scripted model proves its plumbing and no accuracy."""

import json

from benchmarks import answers


def test_answers_are_judged_and_counted(model, tmp_path, capsys):
    turns = [
        {"id": word, "session": word, "speaker": "Ann", "time": "2024-05-01T10:00:00", "text": text}
        for word, text in (("cat", "My cat is called Miso"), ("car", "My car is green"))
    ]
    asked = [
        ("What is the cat called?", "recall", ["cat"], "Miso"),
        ("What colour is the car?", "recall", ["car"], "green"),
        ("How old is the cat?", "abstention", [], "It is not said."),
        ("Who sold the car?", "abstention", [], "It is not said."),
    ]
    fields = ("text", "category", "evidence", "answer")
    questions = [dict(zip(fields, each, strict=True), asked_at=None) for each in asked]
    (tmp_path / "locomo").mkdir()
    (tmp_path / "locomo" / "1.json").write_text(json.dumps({"turns": turns, "questions": questions}))
    model.answers(
        "ask",
        lambda request: {"answer": "Miso", "sources": [request.number("Miso")]},
        lambda request: {"answer": "Red", "sources": [request.number("green")]},
        {"answer": None},
        "Nonsense.",
    )
    model.answers("judge", lambda request: {"correct": "Red" not in request.text})
    details = tmp_path / "details.jsonl"
    options = {"url": model.url, "model": "scripted", "embedding": "off", "sets": "locomo", "data": tmp_path}
    answers.main([f"--{name}={value}" for name, value in (options | {"details": details}).items()])

    assert "| locomo | all | 4 | 0.500 | 0.500 | 1 | 1 | 0 |" in capsys.readouterr().out
    verdicts = [json.loads(line)["verdict"] for line in details.read_text().splitlines()]
    assert verdicts == ["correct", "wrong", "correct", "wrong"]
    assert {request.purpose for request in model.requests} == {"ask", "judge"}
