import json
from typing import Any, get_origin

from pydantic import Field, SecretStr, TypeAdapter, ValidationError

from remora import limits
from remora.app import App
from remora.configuration.describing import SettingView, Source, describe, in_environment, variable
from remora.configuration.masking import Masked, looks_secret
from remora.errors import Conflict, Invalid
from remora.home import Home
from remora.jobs.queue import wake
from remora.operation import Call, FromHost, Name, Reply, Request, operation
from remora.projects.finding import existing_project, named
from remora.projects.outside import OutsideFlips
from remora.projects.switches import Feature, Switches
from remora.settings import (
    Settings,
    config_text,
    file_values,
    load_settings,
    nearest_setting,
    parse_settings,
    replace_config,
    save_settings,
)
from remora.store.audit import WHOLE_HOME, record

_KEY_OF = {"llm_url": "llm_key", "embedding_url": "embedding_key"}


class ConfigRequest(FromHost):
    project: Name | None = Field(None, description="Show this project's switches, in place of the folder's.")


class ConfigReply(Reply):
    path: str
    problem: str | None = Field(description="Why the file cannot be used. There are then no settings to list.")
    settings: list[SettingView]
    unknown: list[str] = Field(description="Keys in the file that this release does not know. They are kept.")
    text: str = Field(description="The file, with a placeholder for whatever may be a secret.")
    version: str = Field(description="Changes whenever the file does.")

    def render(self) -> str:
        lines, group = [self.problem or f"# {self.path}"], None
        for each in self.settings:
            lines += [f"\n{each.group}"] if each.group != group else []
            source = "" if each.source == "default" else f"  ({each.source})"
            lines.append(f"  {each.name} = {each.shown()}{source}")
            group = each.group
        return "\n".join(
            lines + [f"\nKept, but unknown to this release: {', '.join(self.unknown)}"] * bool(self.unknown)
        )


@operation()
def show_config(call: Call, request: ConfigRequest) -> ConfigReply:
    """List the settings and where each value comes from. No secret is shown."""
    home = call.app.home
    version, text = _version(home), _text(home)
    reply = ConfigReply(
        path=str(home.config), problem=None, settings=[], unknown=[], text=Masked(text).text, version=version
    )
    try:
        reply.settings = describe(load_settings(home))
    except Invalid as error:
        reply.problem = str(error)
        return reply
    unknown = file_values(text).keys() - Settings.model_fields.keys()
    reply.unknown = sorted("…" if looks_secret(name) else name for name in unknown)
    _note_switches(call.app, request, {each.name: each for each in reply.settings})
    return reply


def _note_switches(app: App, request: ConfigRequest, views: dict[str, SettingView]) -> None:
    in_folder = request.workspace and not request.project and existing_project(app, request.workspace)
    project = named(app, request.project) if request.project else in_folder or None
    features: tuple[Feature, ...] = ("capture", "recall")
    with app.db.read() as connection:
        wider = Switches(connection, app.settings, None)
        levels: dict[Source, str | None] = {"project": None, "host": request.session}
        for source, session in levels.items():
            own = Switches(connection, app.settings, project, session)
            for feature in features:
                if own.on(feature) != wider.on(feature):
                    views[feature].source, views[feature].here = source, own.on(feature)
            wider = own


class SetConfigRequest(Request):
    values: dict[Name, Any] = Field(description="New values by name. Null goes back to the default.")


class ConfigSaved(Reply):
    changed: list[str]
    after_restart: list[str] = Field(description="Those that apply only when the service next starts.")

    def render(self) -> str:
        later = f" To apply {', '.join(self.after_restart)}, run `remora stop`." if self.after_restart else ""
        return f"Changed {', '.join(self.changed)}.{later}" if self.changed else "No setting changed."


@operation()
def set_config(call: Call, request: SetConfigRequest) -> ConfigSaved:
    """Change some settings, keeping the file's comments and other keys. A new endpoint does not get the old key."""
    before = call.app.settings
    values = {name: _checked(name, value) for name, value in request.values.items()}
    for url, key in _KEY_OF.items():
        if (old := getattr(before, url)) and _server(values.get(url, old)) != _server(old):
            values.setdefault(key, None)
    save_settings(call.app.home, **values)
    return _saved(call, before)


def _server(url: str | None) -> list[str]:
    return (url or "").lower().split("/")[:3]


def _checked(name: str, value: Any) -> Any:
    """The value as the file holds it. A form or a command line gives text."""
    if name not in Settings.model_fields:
        meant = nearest_setting(name)
        raise Invalid(f"There is no setting named {name}." + (f" Did you mean {meant}?" if meant else ""))
    if in_environment(name):
        raise Conflict(f"{variable(name)} in the service's environment decides this. Unset it and run `remora stop`.")
    if value is None:
        return None
    annotation: Any = Settings.model_fields[name].annotation
    try:
        if get_origin(annotation) is list and isinstance(value, str):
            value = json.loads(value) if value.startswith("[") else [value]
        typed = TypeAdapter[Any](annotation).validate_python(value)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{name}: {error.errors()[0]['msg'] if isinstance(error, ValidationError) else error}") from None
    return typed.get_secret_value() if isinstance(typed, SecretStr) else typed


class WriteConfigRequest(Request):
    text: str = Field(max_length=limits.MESSAGE_CHARS, description="The whole file, with its placeholders.")
    version: str = Field(description="As `show_config` gave it with the text.")
    check_only: bool = Field(False, description="Only say whether it is valid.")
    confirm: bool = Field(False, description="Overwrite the file although it cannot be understood.")


@operation()
def write_config(call: Call, request: WriteConfigRequest) -> ConfigSaved:
    """Replace the whole settings file with a valid one. The old one is kept as a backup."""
    home = call.app.home
    if request.version != _version(home):
        raise Conflict("The file has changed since it was read. Read it again.")
    text = Masked(_text(home)).restore(request.text)
    parse_settings(text)
    if request.check_only:
        return ConfigSaved(changed=[], after_restart=[])
    try:
        before = load_settings(home)
    except Invalid:
        if not request.confirm:
            raise Conflict("The present file is invalid. Confirm that it is to be overwritten.") from None
        before = Settings.model_construct()
    replace_config(home, text)
    return _saved(call, before)


def _saved(call: Call, before: Settings) -> ConfigSaved:
    app = call.app
    changed = [
        view for view in describe(app.settings) if getattr(before, view.name) != getattr(app.settings, view.name)
    ]
    app.part(OutsideFlips).take_in()
    with app.db.write() as connection:
        for view in changed:
            record(connection, WHOLE_HOME, call.actor, f"set {view.name}")
    wake()
    return ConfigSaved(
        changed=[view.name for view in changed], after_restart=[view.name for view in changed if view.restart]
    )


def _text(home: Home) -> str:
    try:
        return config_text(home)
    except UnicodeError:
        return home.config.read_text(encoding="utf-8", errors="replace")


def _version(home: Home) -> str:
    """Not a digest, against which a short secret could be guessed."""
    return str(home.config.stat().st_mtime_ns) if home.config.exists() else "absent"
