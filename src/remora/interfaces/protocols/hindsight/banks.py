"""The server, its banks, and their aliases and settings."""

from typing import Literal, get_args

from pydantic import Field

from remora import __version__
from remora.errors import Conflict, Forbidden, NotFound
from remora.facts.fact import FactKind
from remora.health.glance_operations import Glance
from remora.interfaces.protocols.endpoints import Asked, Endpoints, Json, unsupported
from remora.interfaces.protocols.hindsight.documents import facts_of, retained
from remora.interfaces.protocols.hindsight.requests import BANK, Paged
from remora.interfaces.protocols.memory import Memory
from remora.operation import Name, Reply
from remora.pages.operations import SettingsReply
from remora.pages.page import Settings
from remora.projects.banks import PER_REPOSITORY
from remora.reasoning.extraction.operations import MissionReply
from remora.safekeeping.forget_operations import ForgetReply
from remora.safekeeping.project_operations import ProjectsReply, ProjectView

_API_VERSION = "1.1.0"
_FEATURES = ("observations", "worker", "bank_config_api", "store_document_text")
_ABSENT = (
    *("mcp", "bank_llm_health", "file_upload_api", "document_export_api", "document_import_api", "audit_log"),
    "llm_trace",
)
_NEUTRAL = {"skepticism": 3, "literalism": 3, "empathy": 3}
_DETAILS = {"concise": "normal", "verbose": "full", "chunks": "off"}
_MODES = {"brief": "concise"} | {detail: mode for mode, detail in _DETAILS.items()}

root, endpoint = Endpoints(), Endpoints(BANK)


@root("GET /health")
def health(memory: Memory, request: Asked) -> Json:
    memory.run("status", Reply, workspace=None)
    return {"status": "healthy", "database": "connected"}


@root("GET /version")
def version(memory: Memory, request: Asked) -> Json:
    features = dict.fromkeys(_FEATURES, True) | dict.fromkeys(_ABSENT, False)
    return {"api_version": _API_VERSION, "remora_version": __version__, "features": features}


class Banks(Paged):
    q: str = ""


@root("GET /v1/default/banks")
def list_banks(memory: Memory, request: Banks) -> Json:
    banks = [
        {
            "bank_id": next((alias for alias in each.aliases if alias.startswith(PER_REPOSITORY)), each.name),
            "name": each.name,
            "disposition": _NEUTRAL,
            "fact_count": each.facts,
            "last_write_at": each.last_active,
        }
        for each in memory.manage("list_projects", ProjectsReply).projects
        if any(request.q.casefold() in name.casefold() for name in (each.name, *each.aliases))
    ]
    return request.cut(banks, "banks")


def _project(memory: Memory) -> ProjectView:
    id_ = memory.manage("glance", Glance).project
    for each in memory.manage("list_projects", ProjectsReply).projects:
        if each.id == id_:
            return each
    if id_:
        raise unsupported("a bank's settings and aliases on a team server")
    raise NotFound(f"There is no bank {memory.bank!r}.")


class Config(Asked):
    retain_mission: str | None = None
    retain_extraction_mode: Literal["concise", "verbose", "chunks"] | None = None
    mental_model_min_refresh_interval_seconds: int | None = Field(None, ge=0)
    enable_observations: Literal[True] = True

    def apply(self, memory: Memory) -> None:
        memory.open()
        if self.retain_mission is not None or self.retain_extraction_mode:
            detail = _DETAILS.get(self.retain_extraction_mode or "")
            memory.manage("extraction_mission", Reply, text=self.retain_mission, detail=detail)
        if (seconds := self.mental_model_min_refresh_interval_seconds) is not None:
            memory.manage("page_defaults", Reply, interval=-(-seconds // 60))


class NewBank(Config):
    name: Name | None = None


@endpoint("PUT")
def open_bank(memory: Memory, request: NewBank) -> Json:
    request.apply(memory)
    if request.name not in (None, memory.bank):
        memory.manage("rename_project", Reply, project=_project(memory).id, name=request.name)
    return {"bank_id": memory.bank, "name": request.name or memory.bank, "disposition": _NEUTRAL, "mission": ""}


@endpoint("DELETE")
def delete_bank(memory: Memory, request: Asked) -> Json:
    project = _project(memory)
    if project.folders:
        raise Forbidden(f"This bank is also the memory of a folder. `remora project purge {project.id}` deletes it.")
    try:
        removed = memory.manage("purge_project", ForgetReply, project=project.id, confirm=True).removed
    except NotFound:
        removed = 0
    return {"success": True, "message": f"Purged the memory of {project.name}.", "deleted_count": removed}


@endpoint("GET /config")
def config(memory: Memory, request: Asked) -> Json:
    _project(memory)
    mission = memory.manage("extraction_mission", MissionReply)
    values = _config(mission.mission, mission.detail, memory.manage("page_defaults", SettingsReply).settings)
    defaults = _config("", "normal", Settings())
    overrides = {name: value for name, value in values.items() if value != defaults[name]}
    return {"bank_id": memory.bank, "config": values, "overrides": overrides}


def _config(mission: str, detail: str, pages: Settings) -> Json:
    return {
        "retain_mission": mission or None,
        "retain_extraction_mode": _MODES[detail],
        "mental_model_min_refresh_interval_seconds": pages.interval * 60,
        "enable_observations": True,
    }


class ConfigChange(Asked):
    updates: Json


@endpoint("PATCH /config")
def change_config(memory: Memory, request: ConfigChange) -> Json:
    # Null asks for the default, and false must not pass for a field that was left out.
    if others := request.updates.keys() - Config.model_fields.keys():
        raise unsupported(f"the bank setting {min(others)[:100]}", f"It has {', '.join(Config.model_fields)}.")
    defaults = _config("", "normal", Settings()) | {"retain_mission": ""}
    updates = {name: defaults[name] if value is None else value for name, value in request.updates.items()}
    Config.read(updates).apply(memory)
    return config(memory, Asked())


class Template(Asked):
    version: Literal["1"] = "1"
    bank: Json = Field({})


@endpoint("POST /import")
def import_template(memory: Memory, request: Template) -> Json:
    """The engine sends prompts for Hindsight's extractor at each start, and stops seeding if they are refused."""
    if {"retain_strategies", "entity_labels"} & request.bank.keys():
        memory.open()
        return {"bank_id": memory.bank, "config_applied": False, "not_applied": sorted(request.bank)}
    change_config(memory, ConfigChange(updates=request.bank))
    return {"bank_id": memory.bank, "config_applied": bool(request.bank)}


@endpoint("GET /stats")
def stats(memory: Memory, request: Asked) -> Json:
    counts = {kind: facts_of(memory, [kind]).total for kind in get_args(FactKind)}
    every = retained(memory)
    counts["world"] += sum(not each.is_conversation for each in every)
    return {
        "bank_id": memory.bank,
        "total_nodes": sum(counts.values()),
        "total_documents": len(every),
        "total_observations": counts["observation"],
        "nodes_by_fact_type": counts,
        **dict.fromkeys(("total_links", "pending_operations", "failed_operations"), 0),
        **{name: {} for name in ("links_by_link_type", "links_by_fact_type", "links_breakdown")},
    }


@endpoint("GET /aliases")
def aliases(memory: Memory, request: Asked) -> Json:
    project = _project(memory)
    others = [alias for alias in project.aliases if alias != memory.bank.casefold()]
    listed = [{"alias": alias, "primary": alias == project.name.casefold()} for alias in others]
    return {"bank_id": memory.bank, "aliases": listed}


class Alias(Asked):
    alias: Name
    primary: bool = False


@endpoint("POST /aliases", 201)
def add_alias(memory: Memory, request: Alias) -> Json:
    project = _project(memory)
    memory.open()
    memory.manage("alias_project", Reply, project=project.id, alias=request.alias)
    return change_alias(memory, request) if request.primary else aliases(memory, request)


@endpoint("PATCH /aliases/{alias}")
def change_alias(memory: Memory, request: Alias) -> Json:
    """The primary alias is the project's name."""
    project = _project(memory)
    if request.alias.casefold() not in project.aliases:
        raise NotFound(f"{memory.bank} has no alias {request.alias!r}.")
    if request.primary or request.alias.casefold() == project.name.casefold():
        memory.open()
        name = request.alias if request.primary else memory.bank
        memory.manage("rename_project", Reply, project=project.id, name=name)
    return aliases(memory, request)


@endpoint("DELETE /aliases/{alias}")
def remove_alias(memory: Memory, request: Alias) -> Json:
    if request.alias.casefold() == memory.bank.casefold():
        raise Conflict("An alias cannot be removed through itself. Name the bank by its id.")
    change_alias(memory, Alias(alias=request.alias))
    memory.manage("alias_project", Reply, project=_project(memory).id, alias=request.alias, remove=True)
    return aliases(memory, request)
