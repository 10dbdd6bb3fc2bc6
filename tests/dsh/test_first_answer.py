"""A first prompt answered in the background, in the real DSH with the real service."""

import json
from contextlib import closing
from itertools import pairwise

from remora.settings import save_settings
from tests.dsh.harness import RunningDsh, eventually
from tests.dsh.scripted_model import texts
from tests.llm.fake import FakeModel

ANSWER = "It listens on {{port}} 8080."


def test_the_first_prompt_is_answered_in_the_background_and_injected_at_the_next_step(own_machine):
    machine, workspace = own_machine, own_machine.workspace()
    with closing(FakeModel()) as thinker:
        thinker.answers("extract", {"facts": []})
        save_settings(machine.home, llm="endpoint", llm_url=thinker.url, llm_model="m", answer_first_prompt=True)
        machine.remora("start")
        fact = machine.call("store", workspace=workspace, text="The API listens on port 8080")["id"]

        def answer(asked):
            # Not before DSH's own model has the prompt: the turn must not wait for this.
            eventually(lambda: machine.model.requests)
            return {"answer": ANSWER, "sources": [asked.number("8080")]}

        thinker.answers("ask", answer)
        with RunningDsh(machine) as dsh:
            chat = dsh.chat(workspace)
            # The answer has the time that these take.
            steps = [{"call": ("remora_search", {"query": f"proxy {number}"})} for number in range(8)]
            turn = chat.say("Which port does the API listen on?", *steps)
            later = chat.say("Now write the proxy's configuration.")

    assert ANSWER not in turn.prompt
    [injected] = [text for text in turn.recalled if ANSWER in text]
    assert fact in injected
    assert any(injected in text for message in turn.requests[-1]["messages"] for text in texts(message))
    assert later.prompt.count(ANSWER) == 1
    assert len(thinker.asked("ask")) == 1
    sent = [json.dumps(request["messages"][:-1])[:-1] for request in turn.requests]
    assert all(after.startswith(before) for before, after in pairwise(sent))
