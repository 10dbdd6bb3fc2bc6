"""A large repository, in the real DSH."""

from tests.dsh.harness import eventually
from tests.repository.repos import Repo


def test_the_first_turn_goes_on_while_a_large_repository_is_read(dsh, machine, workspace):
    repo = Repo(workspace)
    routine = [(f"Adjust module {number}", {f"src/m{number % 50}.py": str(number)}) for number in range(9_999)]
    repo.commit_many([("Switch to Vitest\n\nJest cannot load our ES modules.", {}), *routine])
    machine.call("store", workspace=workspace, text="The staging database is called walrus")

    def progress():
        return machine.call("status", workspace=workspace)["repository"] or ""

    chat = dsh.chat(workspace)
    assert "walrus" in chat.say("What is the staging database called?").prompt
    assert "in sync" not in progress()
    eventually(lambda: progress().startswith("10,000 commits"), 90)
    assert "Jest cannot load" in str(chat.say("Why do we use Vitest?").recalled)
    assert "added" in chat.use("remora_store", title="Test plan", text="Run the penguin suite nightly.")
    assert machine.found(workspace, "penguin suite")
    assert repo.git("status", "--porcelain") == ""
