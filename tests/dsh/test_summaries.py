"""A session's summary, in the real DSH with the real service."""

from contextlib import closing

from tests.dsh.harness import RunningDsh, eventually
from tests.llm.fake import FakeModel

SUMMARY = "The queue is being moved to the Zanzibar broker."


def test_the_summary_returns_after_a_compaction_and_reaches_the_next_conversation(own_machine):
    machine, workspace = own_machine, own_machine.workspace()
    with closing(FakeModel()) as scribe:
        scribe.answers("extract", {"facts": []})
        scribe.answers("summary", {"lines": [{"text": SUMMARY, "cites": [1]}]})
        with machine.home.config.open("a") as config:
            config.write(f'llm = "endpoint"\nllm_url = "{scribe.url}"\nllm_model = "scripted"\n')
        machine.remora("start")
        with RunningDsh(machine) as dsh:
            chat = dsh.chat(workspace)
            chat.say("We are moving the queue to another broker. " * 100)
            assert SUMMARY not in chat.say("Port the consumers first.").prompt
            assert chat.command("/compact")["kind"] == "success"
            eventually(lambda: "written" in str(machine.call("list_pages", workspace=workspace, all=True)))
            assert f"Earlier in this conversation:\n- {SUMMARY}" in chat.say("Carry on with the producers.").prompt
            assert chat.say("Now write their tests.").contexts == []
            assert SUMMARY in dsh.chat(workspace).say("早上好").prompt
            assert SUMMARY in chat.use("remora_read", id="summary")
