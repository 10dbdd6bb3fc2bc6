"""A request for every operation that a person may call. `<kind>` is replaced by ids of that kind, and `<any>` by all.

A new operation needs a line here, or in OWNERS_ALONE.
"""

import re

from remora.errors import RemoraError
from remora.interfaces.http.running import watched
from remora.operation import OPERATIONS

FACT, RULE, TASK, TOPIC, PAGE, SESSION, ID = "<fact>", "<rule>", "<task>", "<topic>", "<page>", "<session>", "<any>"
_SLOT = re.compile(r"<(\w+)>")
QUERY = "What is known of the ledger, who signs it and where is it kept?"

OWNERS_ALONE = {
    *("show_config", "set_config", "write_config", "model_status", "use_model", "try_model", "usage"),
    *("probe", "list_hosts", "list_jobs", "retry_job", "log_tail", "watch_host", "hook_event"),
    *("dsh_model_wait", "dsh_model_take", "dsh_model_answer", "dsh_hello", "dsh_events"),
    *("add_person", "issue_token", "revoke_token", "list_people", "remove_person", "give_project"),
    *("why", "import_git", "import_files", "import_dsh", "import_claude_code", "import_codex"),
    *("export_json", "export_markdown", "import_json", "export_audit", "import_destination", "import_records"),
    *("set_lock", "lock", "unlock", "remove_lock", "lock_status"),
    *("log_in", "log_out", "link", "outbox", "upload"),
    *("alias_project", "relink_project", "merge_projects", "list_snapshots", "take_snapshot", "restore_snapshot"),
}

_PAGE = {"page": PAGE}
_SAID = [{"key": "1", "role": "user", "text": "What of the ledger?"}]
_FILE = {"key": "1", "kind": "file", "path": f"on-1:{SESSION}", "digest": "0" * 64, "time": 1, "name": "ledger.md"}

REQUESTS = {
    **{name: [{}] for name in ("whoami", "granted_projects", "list_projects", "status", "doctor", "members")},
    **{name: [{}] for name in ("activity", "conflicts", "list_fact_changes", "list_tidyings", "forgotten", "review")},
    **{name: [{}] for name in ("documents", "list_topics", "suggest_topics", "due_tasks", "review_due", "list_audit")},
    **{name: [{}] for name in ("extraction_status", "extract_now", "extract_history", "extraction_mission")},
    **{name: [{}] for name in ("list_sessions", "page_defaults", "context", "glance", "export_text")},
    "export_records": [{}],
    "purge_wording": [{"id": ID}],
    **{name: [{"all": True}] for name in ("list_rules", "list_tasks", "list_pages")},
    **{name: [{}, {"session": SESSION}] for name in ("brief", "list_recalls", "list_speakers", "media")},
    "search": [
        {"query": QUERY, "limit": 20},
        {"query": QUERY, "mode": "associative", "expand": True},
        {"query": QUERY, "mode": "historical", "at": "2099-01-01"},
        {"query": "ledger", "mode": "sessions"},
        {"query": "ledger", "topic": TOPIC},
    ],
    "look_up": [{"query": QUERY, "limit": 50, "messages": "whole"}, {"query": QUERY, "said_in": SESSION}],
    "read": [
        {"id": name} for name in (ID, "profile", "card", "summary", f"summary:{SESSION}", "ledger", "Books", "Accounts")
    ],
    "recall": [{"session": "now", "query": "Who signs the ledger before the release?"}],
    "ask": [{"query": QUERY}],
    "first_answer": [{"session": "now", "query": QUERY}],
    "sessions": [{}, {"keywords": "ledger"}],
    "list_messages": [{"session": SESSION}],
    "agent_media": [{}, {"id": SESSION}],
    "list_facts": [{}, {"status": "forgotten"}],
    "entity": [{"name": "ledger", "depth": 3}, {"name": "signer.py"}, {"name": FACT}],
    "entities": [{}, {"busiest": True}],
    "page_layers": [_PAGE, {"page": "profile"}],
    "job": [{"id": "<job>"}],
    "page_source": [_PAGE, {"page": "Books", "version": "<page_versions>"}],
    "page_history": [_PAGE, {"page": "Books"}],
    "preview_page": [_PAGE, {"page": "Books", "full": True}],
    "repository_holdings": [{"repository": "clone"}],
    **{name: [{"team": False}, {"team": True}] for name in ("texts_to_anchor", "list_anchors")},
    "why_named": [{"names": ["signer.py", "ledger"]}],
    # These change something.
    "keep_attachment_text": [{"id": "<attachment>", "text": "Changed"}],
    "keep_file": [
        {"file": {"title": "Read there", "titled": True, "text": "A ledger", "time": 1, "path": "<document>"}}
    ],
    "keep_repository": [{"repository": "clone", "gone": ["<document>"]}],
    "keep_anchors": [{"team": team, "refs": [FACT]} for team in (False, True)],
    "bring_along": [{"source": each} for each in ("p-0123456789abcd@ann", "user@ann", SESSION)],
    "add_topic": [{"name": "Mine", "parent": TOPIC}],
    "store": [
        {"text": "The ledger has moved", "supersedes": FACT},
        {"text": "The ledger is on paper", "subject": "ledger file", "page": "Books"},
        {"text": "On the ledger", "title": "Notes"},
    ],
    "add_page": [{"name": "Everything", "question": QUERY}],
    "add_rule": [{"text": "Read the ledger", "replaces": RULE}, {"text": "Never address a ledger"}],
    "add_task": [{"text": "Read the ledger"}],
    "edit_fact": [{"id": FACT, "pinned": True}],
    "settle": [{"id": FACT}],
    "edit_topic": [{"topic": TOPIC, "description": "Changed"}],
    **{name: [{"topic": "Accounts", "ids": [FACT]}] for name in ("file_in_topic", "unfile_from_topic")},
    "extend_rule": [{"id": RULE, "valid_to": "never"}],
    "rule_feedback": [{"id": RULE, "verdict": "harmful"}],
    "rule": [
        {"action": "list"},
        {"action": "harmful", "id": RULE},
        {"action": "propose", "id": RULE, "text": "Read it"},
    ],
    **{name: [{"id": RULE}] for name in ("accept_rule", "reject_rule", "retire_rule")},
    "update_task": [{"id": TASK, "note": "Seen"}],
    "task": [{"action": "list"}, {"action": "update", "id": TASK, "note": "Seen"}],
    "complete_task": [{"id": TASK}],
    "review_rate": [{"id": FACT}],
    "undo_fact_change": [{"id": "<fact_changes>"}],
    "undo_tidying": [{"id": "<tidied_messages>"}],
    "dismiss": [{"id": FACT}],
    "mark_recall": [{"recall": "<recalls>", "id": "<recalls>", "verdict": "wrong"}],
    "merge_entities": [{"name": FACT, "into": "ledger"}],
    "split_entity": [{"name": "ledger", "evidence": [FACT], "to": "journal"}],
    "dream": [{"confirm": True}],
    "tidy": [{"apply": True}],
    "refresh_page": [_PAGE],
    "set_page": [_PAGE | {"size": 200}],
    "edit_page": [_PAGE | {"add": "Changed"}],
    "clear_page": [_PAGE],
    "delete_page": [_PAGE],
    "share": [{"id": ID}],
    "unshare": [{"id": ID}],
    "whose": [{"ids": [ID]}],
    "sharing": [{"facts": True, "summaries": True, "conversations": True}],
    "open_project": [{"id": "p-0123456789abcd", "name": "shop"}],
    "grant": [{"person": "bob", "level": "admin"}],
    "rename_project": [{"name": "shop"}],
    "unforget": [{"id": ID}],
    "forget": [{"id": ID}, {"id": ID, "purge": True}],
    # Last, since from here on the caller has a conversation by each id that is tried.
    "ingest": [{"session": SESSION, "messages": _SAID}],
    "keep_transcript": [
        {"session": SESSION, "parent": SESSION, "messages": [_SAID[0] | {"time": 1}], "attachments": [_FILE]}
    ],
    "switch": [{"level": "session", "session": SESSION, "recall": False}, {"level": "global", "capture": False}],
    "purge_project": [{"confirm": True, "team": True}],
}


def ids_for(body, by_kind):
    """One of each sort that the request takes."""
    slot = _SLOT.search(str(body))
    return [ids[0] for sort, ids in by_kind.items() if slot and slot[1] in ("any", sort[0])]


def filled(value, id_):
    if isinstance(value, dict):
        return {name: filled(each, id_) for name, each in value.items()}
    if isinstance(value, list):
        return [filled(each, id_) for each in value]
    return _SLOT.sub(lambda _: id_, value) if isinstance(value, str) else value


def answer(call, name, body):
    """The reply or refusal as text, and whether it was a refusal. Only an operation's own fields are sent."""
    operation = OPERATIONS[name]
    try:
        with watched(operation, call):
            reply = operation.run(call, {key: body[key] for key in body.keys() & operation.request.model_fields.keys()})
    except RemoraError as error:
        assert error.code != "internal", f"{name} broke on {body}"
        return f"{error.code} {error}", True
    return f"{reply.model_dump_json()}\n{reply.render()}", False
