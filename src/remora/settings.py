"""Settings: `REMORA_<NAME>` in the environment, else `config.toml`, else the default."""

import re
import threading
import tomllib
from typing import Any, Literal

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from remora import limits
from remora.errors import Invalid
from remora.files import text_of, write_atomic
from remora.home import Home

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

GROUPS = {
    "privacy": "Privacy",
    "recall": "What the model is shown",
    "model": "Language model",
    "embedding": "Search by meaning",
    "screening": "What is kept out",
    "repository": "Repositories",
    "upkeep": "Upkeep",
    "service": "Service",
    "server": "Serving a team",
}

_NEAR = 0.8
_UNPRINTABLE = re.compile("[\0-\x1f\ud800-\udfff]")
_BACKSLASHES = "a backslash between double quotes begins an escape, so write a path with / or between single quotes"
_FILLER = {"remora", "enable", "enabled", "disable", "disabled", "no", "auto", "on", "off", "use"}

_saving = threading.RLock()


def _setting(default: Any, group: str, title: str, description: str, *, restart: bool = False, **bounds: Any) -> Any:
    """The panel's form, `remora config` and docs/settings.md are all made from these."""
    extra: dict[str, Any] = {"group": group, "restart": restart}
    return Field(default, title=title, description=description, json_schema_extra=extra, **bounds)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REMORA_", extra="ignore", frozen=True, env_ignore_empty=True)

    capture: bool = _setting(True, "privacy", "Capture", "Keep conversations. Off here is off in every project.")
    recall: bool = _setting(
        True, "privacy", "Recall", "Put memory in front of the model. Off here is off in every project."
    )
    opt_in_only: bool = _setting(
        False, "privacy", "Opt-in only", "Work only in projects and conversations that were switched on."
    )
    capture_subagents: bool = _setting(False, "privacy", "Subagents", "Also keep subagents' conversations.")
    retention_days: int = _setting(
        0, "privacy", "Retention, in days", "Purge sessions idle for this long; 0 keeps all.", ge=0, le=36_500
    )
    agents_see_all_projects: bool = _setting(
        False, "privacy", "Agents see all projects", "Let an agent's tools look into other projects."
    )

    recall_chars: int = _setting(
        3000, "recall", "Recall size, in characters", "The most that one automatic recall adds.", ge=400, le=20_000
    )
    recall_deadline_ms: int = _setting(
        2000, "recall", "Recall deadline, in ms", "How long a host waits for recall.", ge=50, le=3000
    )
    notes: list[str] = _setting(
        [],
        "recall",
        "Notes files",
        "Files or folders in the workspace to show on every turn, in place of the usual notes file.",
    )

    embedding_model: str = _setting(
        DEFAULT_MODEL, "embedding", "Embedding model", "A hub name, a folder, or `off`.", min_length=1
    )
    embedding_download: bool | None = _setting(
        None,
        "embedding",
        "Download the model",
        "Whether the model may be downloaded. Unset: if you named it or ran `remora serve`.",
    )
    embedding_mirror: str | None = _setting(
        None, "embedding", "Hub mirror", "A mirror of the model hub to download from."
    )
    embedding_url: str | None = _setting(
        None, "embedding", "Embedding endpoint", "An OpenAI-style base URL that serves `embedding_model`."
    )
    embedding_key: SecretStr | None = _setting(None, "embedding", "Embedding key", "The key for `embedding_url`.")

    screen_trivia: bool = _setting(
        True, "screening", "Small talk", "Refuse to store greetings and small talk as facts."
    )
    screen_secrets: bool = _setting(
        True, "screening", "Secrets", "Redact keys and passwords before anything is written."
    )
    screen_injection: bool = _setting(
        True, "screening", "Prompt injection", "Refuse to store text that tries to override instructions."
    )
    screen_authority: bool = _setting(
        True, "screening", "Authority", "Refuse an agent's override of what the user said."
    )

    half_life_days: float = _setting(
        60, "upkeep", "Half-life, in days", "How fast an unused fact fades.", gt=0, le=36_500
    )
    patrol_hours: float = _setting(
        3, "upkeep", "Patrol, in hours", "How often overdue tasks are noted.", ge=0.01, le=8_760
    )

    llm: Literal["off", "host", "endpoint"] = _setting(
        "off", "model", "Provider", "The language model for background work: none, DSH's own, or `llm_url`."
    )
    llm_url: str | None = _setting(None, "model", "Model endpoint", "An OpenAI-compatible base URL.")
    llm_model: str | None = _setting(None, "model", "Model name", "The model to ask for there.")
    llm_key: SecretStr | None = _setting(None, "model", "Model key", "The key for `llm_url`.")
    llm_daily_tokens: int = _setting(
        500_000, "model", "Daily token budget", "Model calls stop for the day once they have used this.", ge=0
    )
    answer_first_prompt: bool = _setting(
        False, "model", "Answer the first prompt", "Answer a conversation's first prompt from memory."
    )
    review_overdue_tasks: bool = _setting(
        False, "model", "Review overdue tasks", "Have the model look at overdue tasks on patrol."
    )

    git: Literal["messages", "diffs", "off"] = _setting(
        "messages", "repository", "Git history", "What to keep of a repository's history."
    )
    survey: bool = _setting(True, "repository", "Survey", "Read a repository's layout and its own docs.")

    database_url: str | None = _setting(
        None,
        "service",
        "Database",
        "A `postgresql://` URL, or `sqlite:///` for a file outside the home.",
        restart=True,
        repr=False,
    )
    port: int = _setting(0, "service", "Port", "A fixed port keeps the service running.", ge=0, le=65_535, restart=True)
    index_memory_mib: int = _setting(
        256, "service", "Index memory, in MiB", "Past this, the projects used longest ago leave memory.", ge=1
    )
    protocols: list[Literal["honcho", "hindsight", "exomind"]] = _setting(
        [], "service", "Protocols", "Also answer clients of honcho, hindsight or exomind. Set a port too.", restart=True
    )
    idle_minutes: float = _setting(
        30, "service", "Idle time, in minutes", "A service started on demand leaves after this long unused.", gt=0
    )

    listen: str | None = _setting(
        None,
        "server",
        "Public listener",
        "An address and port for people's tokens, such as `0.0.0.0:8443`.",
        restart=True,
    )
    public_url: str | None = _setting(
        None, "server", "Public URL", "The address under which people reach `listen`.", restart=True
    )
    tls_certificate: str | None = _setting(
        None, "server", "TLS certificate", "The PEM file with the certificate chain for `listen`.", restart=True
    )
    tls_key: str | None = _setting(None, "server", "TLS key file", "The PEM file with its private key.", restart=True)
    behind_proxy: bool = _setting(
        False, "server", "Behind a proxy", "A proxy does the TLS, so `listen` may speak plain HTTP.", restart=True
    )
    metrics_token: SecretStr | None = _setting(
        None, "server", "Metrics token", "Opens `/metrics` to Prometheus, and nothing else.", restart=True
    )
    json_logs: bool = _setting(
        False, "server", "JSON logs", "Log JSON lines to standard error, in place of the log file.", restart=True
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def config_text(home: Home) -> str:
    if not home.config.exists():
        return ""
    if home.config.stat().st_size > limits.CONFIG_BYTES:
        raise Invalid(f"the file is larger than {limits.CONFIG_BYTES >> 20} MiB")
    return text_of(home.config.read_bytes())


def load_settings(home: Home) -> Settings:
    """A file that cannot be understood is an error, since defaults would undo its privacy switches."""
    try:
        return parse_settings(config_text(home))
    except UnicodeError:
        problems = "the file is not UTF-8; save it as UTF-8"
    except Invalid as error:
        problems = str(error)
    raise Invalid(f"Fix {home.config} or the REMORA_ variables: {problems}", code="bad_settings")


def name_of(key: str) -> str:
    return key.lower().replace("-", "_")


def file_values(text: str) -> dict[str, Any]:
    return {name_of(key): value for key, value in tomllib.loads(text).items()}


def parse_settings(text: str) -> Settings:
    """Its errors quote no value, since one may be a key."""
    try:
        values = file_values(text)
        known = {name: value for name, value in values.items() if name in Settings.model_fields}
        _refuse_near_misses({name: value for name, value in values.items() if name not in known})
        for name, value in known.items():
            _refuse_unprintable(name, value)
        return Settings(**known)
    except ValidationError as error:
        raise Invalid("; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())) from None
    except (ValueError, RecursionError) as error:
        by_escape = str(error).startswith(("Unescaped '", "Invalid hex value", "Escaped character"))
        raise Invalid(f"{error}; {_BACKSLASHES}" if by_escape else str(error)) from None


def _refuse_unprintable(name: str, value: Any) -> None:
    """To TOML, a Windows path whose next name begins with n or t is valid, and holds a line break or a tab."""
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, str) and _UNPRINTABLE.search(each):
            raise Invalid(f"{name}: it holds a character that cannot be printed; {_BACKSLASHES}")


def nearest_setting(name: str) -> str | None:
    from difflib import get_close_matches

    core = "_".join(word for word in name.split("_") if word not in _FILLER)
    shuffled = (real for real in Settings.model_fields if sorted(real) == sorted(core))
    return next(iter(get_close_matches(core, Settings.model_fields, 1, _NEAR) or shuffled), None)


def _refuse_near_misses(unknown: dict[str, Any], section: str = "") -> None:
    """Another release's key may pass, but a mistyped or misplaced privacy switch must not be ignored."""
    for name, value in unknown.items():
        if meant := nearest_setting(name_of(name)):
            place = ", above any [section]" if section else ""
            raise ValueError(f"there is no setting named {section}{name}; did you mean {meant}{place}?")
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, dict):
                _refuse_near_misses(inner, f"{section}{name}.")


def save_settings(home: Home, **values: Any) -> None:
    """Change some values in `config.toml`, keeping its comments and its other keys. None removes a value."""
    import tomlkit

    with _saving:
        load_settings(home)
        document = tomlkit.parse(config_text(home))
        spelt = {name_of(key): key for key in document}
        for name, value in values.items():
            if value is None:
                document.pop(spelt.get(name, name), None)
            else:
                document[spelt.get(name, name)] = value
        replace_config(home, tomlkit.dumps(document))


def replace_config(home: Home, text: str) -> None:
    """Only with settings that are valid. The file as it was, valid or not, becomes the backup."""
    with _saving:
        parse_settings(text)
        if home.config.exists():
            home.config_backup.touch(mode=0o600)
            home.config_backup.write_bytes(home.config.read_bytes())
        write_atomic(home.config, text)
