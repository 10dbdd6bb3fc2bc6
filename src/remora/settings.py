"""Settings: `REMORA_<NAME>` in the environment, else `config.toml`, else the default."""

import tomllib
from typing import Any, Literal

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from remora.errors import Invalid
from remora.files import write_atomic
from remora.home import Home

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REMORA_", extra="ignore", frozen=True, env_ignore_empty=True)

    capture: bool = Field(True, description="Keep conversations. Off here is off in every project.")
    recall: bool = Field(True, description="Put memory in front of the model. Off here is off in every project.")
    opt_in_only: bool = Field(False, description="Work only in projects and conversations that were switched on.")
    capture_subagents: bool = Field(False, description="Also keep subagents' conversations.")
    retention_days: int = Field(0, ge=0, le=36_500, description="Purge sessions idle for this long; 0 keeps all.")
    agents_see_all_projects: bool = Field(False, description="Let an agent's tools look into other projects.")

    recall_chars: int = Field(3000, ge=400, le=20_000, description="The most that one automatic recall adds.")
    recall_deadline_ms: int = Field(2000, ge=50, le=3000, description="How long a host waits for recall.")
    notes: list[str] = Field(
        [],
        description="Files or folders in the workspace to show on every turn, in place of the usual notes file.",
    )

    embedding_model: str = Field(DEFAULT_MODEL, min_length=1, description="A hub name, a folder, or `off`.")
    embedding_download: bool | None = Field(
        None, description="Whether the model may be downloaded. Unset: if you named it or ran `remora serve`."
    )
    embedding_mirror: str | None = Field(None, description="A mirror of the model hub to download from.")
    embedding_url: str | None = Field(None, description="An OpenAI-style base URL that serves `embedding_model`.")
    embedding_key: SecretStr | None = Field(None, description="The key for `embedding_url`.")

    screen_trivia: bool = Field(True, description="Refuse to store greetings and small talk as facts.")
    screen_secrets: bool = Field(True, description="Redact keys and passwords before anything is written.")
    screen_injection: bool = Field(True, description="Refuse to store text that tries to override instructions.")
    screen_authority: bool = Field(True, description="Refuse an agent's override of what the user said.")
    half_life_days: float = Field(60, gt=0, le=36_500, description="How fast an unused fact fades.")
    patrol_hours: float = Field(3, ge=0.01, le=8_760, description="How often overdue tasks are noted.")

    llm: Literal["off", "host", "endpoint"] = Field(
        "off", description="The language model for background work: none, DSH's own, or `llm_url`."
    )
    llm_url: str | None = Field(None, description="An OpenAI-compatible base URL.")
    llm_model: str | None = Field(None, description="The model to ask for there.")
    llm_key: SecretStr | None = Field(None, description="The key for `llm_url`.")
    llm_daily_tokens: int = Field(500_000, ge=0, description="Model calls stop for the day once they have used this.")
    answer_first_prompt: bool = Field(False, description="Answer a conversation's first prompt from memory.")
    review_overdue_tasks: bool = Field(False, description="Have the model look at overdue tasks on patrol.")
    git: Literal["messages", "diffs", "off"] = Field("messages", description="What to keep of a repository's history.")
    survey: bool = Field(True, description="Read a repository's layout and its own docs.")

    database_url: str | None = Field(None, description="A `sqlite:///` URL, to keep the database outside the home.")
    port: int = Field(0, ge=0, le=65_535, description="A fixed port keeps the service running. Needs a restart.")
    idle_minutes: float = Field(30, gt=0, description="A service started on demand leaves after this long unused.")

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
    return home.config.read_text(encoding="utf-8-sig") if home.config.exists() else ""


def load_settings(home: Home) -> Settings:
    """A file that cannot be understood is an error, since defaults would undo its privacy switches."""
    try:
        return _parse(config_text(home))
    except ValidationError as error:
        problems = "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
    except UnicodeDecodeError:
        problems = "the file is not UTF-8"
    except ValueError as error:
        problems = str(error)
    raise Invalid(f"Fix {home.config} or the REMORA_ variables: {problems}", code="bad_settings")


def _name(key: str) -> str:
    return key.lower().replace("-", "_")


def _parse(text: str) -> Settings:
    values: dict[str, Any] = {_name(key): value for key, value in tomllib.loads(text).items()}
    if unknown := sorted(values.keys() - Settings.model_fields.keys()):
        raise ValueError(f"there is no setting named {', '.join(unknown)}")
    return Settings(**values)


def save_settings(home: Home, **values: Any) -> None:
    """Change some values in `config.toml`, keeping its comments and its other keys."""
    import tomlkit

    load_settings(home)
    document = tomlkit.parse(config_text(home))
    spelt = {_name(key): key for key in document}
    document.update({spelt.get(name, name): value for name, value in values.items()})
    write_atomic(home.config, tomlkit.dumps(document))
