"""No request, however odd, is answered with a fault of the service."""

import random
import re

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from remora.assembly import load_declarations
from remora.operation import OPERATIONS
from tests.input import awkward
from tests.input.awkward import THOROUGH
from tests.input.served import BY_HAND, PATHS, serving
from tests.people.walk import REQUESTS, filled
from tests.repository.repos import Repo
from tests.sources.test_dsh import HEADER, user

load_declarations()

# What takes away comes last, so that the others find something to work on.
_LAST = ("reject_rule", "accept_rule", "rename_project", "relink_project", "give_project", "complete_task")
_LAST += ("retire_rule", "clear_page", "delete_page", "forget", "switch", "merge_projects")
_LAST += ("purge_project", "revoke_token", "remove_person")
NAMES = [*sorted(OPERATIONS.keys() - BY_HAND - set(_LAST)), *_LAST]
_FROM_A_MACHINE = re.compile(
    "keep_|bring_|repository_|.*_anchor|why_named|open_project|export_(text|records)|purge_wording|(un)?shar|grant|members"
)
_RECORDS = [
    {"kind": "conversation", "key": "c", "agent": "a", "messages": [{"key": "1", "role": "user", "text": "Hi there"}]},
    {"kind": "fact", "key": "f", "text": "The kiln fires on Monday", "subject": "kiln", "tags": ["a"], "time": 5},
    {"kind": "document", "key": "d", "title": "Kiln", "text": "It fires", "tags": ["a"]},
    {"kind": "rule", "key": "r", "text": "Cool the kiln slowly", "state": "active", "helpful": 1, "topics": ["Pots"]},
    {"kind": "task", "key": "t", "text": "Mend the kiln door", "status": "pending", "notes": ["Soon"], "due_at": 5},
    {"kind": "topic", "key": "Pots", "description": "Clay", "aliases": ["Jars"]},
]
_USUAL = REQUESTS | {
    "dsh_events": [{"header": HEADER, "events": [user("The kiln fires", clientTimeZone="UTC")]}],
    "dsh_hello": [{"started_at": "2024-01-01T00:00:00Z"}],
    "import_records": [{"source": "cognition", "records": _RECORDS}],
    "import_json": [{"path": "all.json"}],
    "import_git": [{"path": "repo"}],
    **{name: [{"path": "plan.txt"}] for name in ("import_files", "import_dsh", "import_claude_code", "import_codex")},
    "add_rule": [{"text": "Read the ledger"}],
    "grant": [{"level": "read"}],
    **{name: [{"path": "out", "overwrite": True}] for name in ("export_json", "export_markdown", "export_audit")},
    **{name: [{"topic": "Releases", "ids": ["<fact>"]}] for name in ("file_in_topic", "unfile_from_topic")},
    **{name: [{"id": "<proposal>"}] for name in ("accept_rule", "reject_rule")},
    "entity": [{"name": "payments/callback.py"}],
    "merge_entities": [{"name": "ledger/entries.py", "into": "post_refund"}],
    "split_entity": [{"name": "orders/package.json", "evidence": ["<message>"], "to": "callback"}],
    "review_rate": [{"id": "payments/callback.py"}],
    "set_page": [{"page": "<page>", "trigger": "0 3 * * *"}],
}


@pytest.fixture
def served(tmp_path, service_database):
    with serving(tmp_path, service_database()) as served:
        [served.things["project"]] = [
            each["id"] for each in served.call("list_projects")["projects"] if each["name"] == "shop"
        ]
        served.call("add_person", name="ann")
        served.tokens["person"] = served.call("issue_token", person="ann")["token"]
        served.call("store", "person", workspace=served.workspace, text="The ledger is kept in Lyon")
        served.call("export_json", path="all.json")
        Repo(tmp_path / "files" / "repo").commit("Add the kiln", {"README.md": "# Kiln"})
        rules = served.call("list_rules", workspace=served.workspace, all=True)["rules"]
        served.things["proposal"] = next(each["id"] for each in rules if each["id"] != served.things["rule"])
        yield served


def callers(name):
    operation = OPERATIONS[name]
    if _FROM_A_MACHINE.match(name) and operation.people:
        return ["person"]
    return ["owner", "owner", *["agent"] * operation.for_agents, *["person"] * bool(operation.people)]


def usual_request(served, name):
    """One that gets past the look-ups, with real ids and the real workspace."""
    body = _USUAL.get(name, [{}])[0]
    slot = re.search(r"<(\w+)>", str(body))
    body = filled(body, served.things.get(slot[1], served.things["fact"])) if slot else body
    schema = OPERATIONS[name].request.model_json_schema()
    required = {field: example(schema["properties"][field], schema) for field in schema.get("required", ())}
    real = {
        "workspace": served.workspace,
        "person": "ann",
    }
    real |= {"project": served.things["project"]} if "project" in required else {}
    return required | {field: real[field] for field in real if field in schema["properties"]} | body


def example(shape, schema):
    if "$ref" in shape:
        return example(schema["$defs"][shape["$ref"].rpartition("/")[2]], schema)
    if choices := shape.get("anyOf") or shape.get("oneOf"):
        return example(choices[0], schema)
    if "enum" in shape or "const" in shape:
        return shape.get("enum", [shape.get("const")])[0]
    if shape.get("type") == "array":
        return [example(shape.get("items", {}), schema)]
    if shape.get("type") == "object":
        return {name: example(part, schema) for name, part in shape.get("properties", {}).items()}
    return {"integer": 1, "number": 1.0, "boolean": True}.get(shape.get("type"), "ledger")


def fault(served, name, body, caller):
    status, reply = served.post(name, body, caller)
    # That no model was picked is so, and no fault.
    if status >= 500 and reply["error"]["code"] != "no_model":
        return f"{name} by the {caller}: {status} {reply['error']['message'][:90]} for {ascii(body)[:400]}"
    return None


def tracebacks(served):
    """Of background work too. A purge empties the log, so this is asked after each operation."""
    # Which jobs have run by then is a matter of timing, so a short run leaves them out.
    if THOROUGH == 1:
        return []
    return re.findall(r"(?m)^.*\nTraceback.*(?:\n .*)*\n.*", served.home.log.read_text(encoding="utf-8"))


def test_no_made_up_value_is_a_real_path_or_address():
    for name in NAMES:
        for field, shape in OPERATIONS[name].request.model_json_schema().get("properties", {}).items():
            assert field in PATHS or "'format': 'path'" not in str(shape), f"Add {field} to PATHS."
            assert not re.search("url|provider|command|address", field), f"Add {name} to BY_HAND."


def test_an_awkward_value_in_any_field_of_a_usual_request_is_no_fault(served):
    chance, faults = random.Random(THOROUGH), []
    for name in NAMES:
        usual, schema = usual_request(served, name), OPERATIONS[name].request.model_json_schema()
        bodies = list(awkward.swapped(usual, awkward.like))
        for field in sorted(schema.get("properties", {}).keys() - usual.keys()):
            others = awkward.swapped(example(schema["properties"][field], schema), awkward.like, field)
            bodies += [usual | {field: other} for other in others]
        for body in chance.sample(bodies, min(len(bodies), 4 * THOROUGH)):
            faults.append(fault(served, name, body, chance.choice(callers(name))))
        faults += tracebacks(served)
    assert not (found := list(filter(None, dict.fromkeys(faults)))), "\n".join(found)
    assert len(served.carried_out) > len(NAMES) / 2, "Most requests were turned away before they could break anything."


def generated(operation):
    """Bodies that fit the schema, and in a thorough run also those that just fail to."""
    modes, bodies = list(GenerationMode) if THOROUGH > 1 else [GenerationMode.POSITIVE], []

    @settings(max_examples=2 * THOROUGH, phases=[Phase.generate])
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes))
    def collect(case):
        bodies.append(case.body if isinstance(case.body, dict | list | str | int | float) else {})

    collect()
    return bodies


def test_what_schemathesis_makes_of_the_openapi_schema_is_no_fault(served):
    served.connection.request("GET", "/openapi.json", headers={"authorization": f"Bearer {served.tokens['owner']}"})
    schema = schemathesis.openapi.from_file(served.connection.getresponse().read().decode())
    chance, faults = random.Random(THOROUGH), []
    for name in NAMES:
        usual = usual_request(served, name)
        for body in generated(schema[f"/v1/{name}"]["POST"]):
            # As made, then with real ids and some of the made-up fields, of which one alone may get it refused.
            made_up = {key: body[key] for key in body if chance.random() < 0.3} if isinstance(body, dict) else {}
            faults += [fault(served, name, each, chance.choice(callers(name))) for each in (body, usual | made_up)]
        faults += tracebacks(served)
    assert not (found := list(filter(None, dict.fromkeys(faults)))), "\n".join(found)
    assert len(served.carried_out) > len(NAMES) / 2, "Most requests were turned away before they could break anything."
