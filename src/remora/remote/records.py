"""What a person may take out of a server, as the records of an export."""

from typing import Any

from sqlalchemy import Connection, select

from remora.playbook.tables import rule_votes
from remora.projects.scopes import team_of
from remora.projects.tables import evidence, exclusions, forgettings
from remora.projects.things import KINDS
from remora.safekeeping.export_file import TEXTS, audit_of
from remora.safekeeping.layout import content_tables, within
from remora.safekeeping.markers import rows_of
from remora.safekeeping.texts import read_texts
from remora.store.ids import derived_id
from remora.store.tables import audit


def records_of(connection: Connection, own: str) -> dict[str, list[dict[str, Any]]]:
    """Without vectors, which are most of the bytes, and belong to the server's model."""
    scopes, tables = list(dict.fromkeys((own, team_of(own)))), {}
    for table in (*content_tables(), exclusions, forgettings, audit):
        chosen = (select(table).where(audit_of(each) if table is audit else within(table, each)) for each in scopes)
        tables[table.name] = [
            row for query in chosen for row in rows_of(connection, query.order_by(*table.primary_key))
        ]
    # What other people derived from the team's things is listed beside those.
    known = {row["id"] for kind in KINDS.values() for row in tables.get(kind.table.name, ())}
    tables[evidence.name] = [row for row in tables[evidence.name] if row["project_id"] == own or row["citer"] in known]
    # A voter is somebody's private conversation.
    tables[rule_votes.name] = [row | {"voter": derived_id("v", row["voter"])} for row in tables[rule_votes.name]]
    tables[TEXTS] = [text | {"vectors": []} for scope in scopes for text in read_texts(connection, scope)]
    return tables
