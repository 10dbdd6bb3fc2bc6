"""Puts the bundle into DSH's profiles as `dsh plugin add` would, without needing Node or pnpm."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from remora import __version__
from remora.errors import Invalid
from remora.files import write_atomic
from remora.home import Home
from remora.hosts.dsh.profile import PATCH_FILE, SHIPPED, Profile, bundles
from remora.hosts.host import Mount

BUNDLE = Path(__file__).with_name("bundle")
PACKAGE = "dsh-remora"
ROW = "remora"

# DSH repairs this list, left by an older release, only while nothing else is in it.
_OLD_HEADLESS = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app", "@deepseek-ai/dsh-headless"]


class Dsh:
    name = "dsh"
    title = "DeepSeek Harness"

    def __init__(self, root: Path | None = None) -> None:
        self._named = root or os.environ.get("DSH_HOME", "").strip()
        self.root = Path(self._named or "~/.dsh").expanduser().absolute()
        # pnpm copies from here again whenever the user adds another plugin, so it must outlive this installation.
        self._source = self.root / PACKAGE

    def found(self) -> bool:
        return bool(self._named or self.root.is_dir() or shutil.which("dsh"))

    def history(self) -> Path:
        return self.root / "sessions"

    def install(self, home: Home) -> list[str]:
        _copy_bundle(self._source, home)
        shipped = [Profile(self.root / "profiles" / name) for name in SHIPPED]
        done, problems = [], []
        for profile in sorted({*self._profiles(), *shipped}, key=lambda each: each.name):
            try:
                self._mount(profile, home)
                done.append(profile.name)
            except (Invalid, OSError) as error:
                problems.append(f"Left the profile {profile.name} without memory: {error}.")
        added = f"Added {PACKAGE} to the profiles {', '.join(done)} in {self.root}. Restart DSH if it is running."
        return [added, *problems] if done else problems

    def _mount(self, profile: Profile, home: Home) -> None:
        if not profile.manifest.exists():
            profile.create()
        manifest = profile.load()
        if profile.name == "headless" and bundles(manifest) == _OLD_HEADLESS:
            raise Invalid("it is from an older DSH; update DSH, run `dsh headless --dump-config`, then set up again")
        _copy_bundle(_installed_in(profile), home)
        if PACKAGE not in bundles(manifest):
            bundles(manifest).append(PACKAGE)
        manifest.setdefault("dependencies", {})[PACKAGE] = f"file:{self._source.as_posix()}"
        profile.save(manifest)

    def uninstall(self) -> list[str]:
        done, problems = [], []
        for profile in self._profiles():
            try:
                if _unmount(profile):
                    done.append(profile.name)
            except (Invalid, OSError) as error:
                problems.append(f"Left the profile {profile.name} as it was: {error}.")
        # A profile that was left may still name the source.
        if not problems:
            _remove(self._source)
        _remove_if_empty(self.root / "profiles")
        removed = f"Removed {PACKAGE} from the profiles {', '.join(done)}. Restart DSH if it is running."
        return [removed, *problems] if done else problems

    def inspect(self) -> list[Mount]:
        return [self._inspect(profile) for profile in self._profiles()]

    def _inspect(self, profile: Profile) -> Mount:
        installed, version = _installed_in(profile), None
        try:
            if PACKAGE not in bundles(profile.load()):
                raise Invalid("the bundle is not in this profile; run `remora setup`")
            version = _version_of(installed)
            if patch := _disabled_by(profile.folder / PATCH_FILE, self.root / PATCH_FILE):
                raise Invalid(f"the row `{ROW}` is disabled in {patch}")
        except (Invalid, OSError) as error:
            return Mount(profile.name, mounted=False, version=version, problem=str(error))
        stale = f"the bundle is {version} and Remora is {__version__}; run `remora setup`"
        return Mount(profile.name, mounted=True, version=version, problem=None if version == __version__ else stale)

    def _profiles(self) -> list[Profile]:
        return [Profile(manifest.parent) for manifest in sorted(self.root.glob("profiles/*/package.json"))]


def _installed_in(profile: Profile) -> Path:
    return profile.folder / "node_modules" / PACKAGE


def _bundle_files() -> list[Path]:
    return [file.relative_to(BUNDLE) for file in BUNDLE.rglob("*") if file.is_file()]


def _copy_bundle(target: Path, home: Home) -> None:
    if _is_link(target):
        _remove(target)
    texts = {target / name: (BUNDLE / name).read_text(encoding="utf-8") for name in _bundle_files()}
    texts[target / "installed.json"] = json.dumps({"home": str(home.root)})
    for file, text in texts.items():
        # Replaced, never rewritten: pnpm's files are hard links into a store that other projects share.
        if not file.exists() or file.read_bytes() != text.encode():
            write_atomic(file, text)


def _unmount(profile: Profile) -> bool:
    manifest = profile.load()
    mounted = PACKAGE in bundles(manifest)
    bundles(manifest)[:] = [name for name in bundles(manifest) if name != PACKAGE]
    manifest.get("dependencies", {}).pop(PACKAGE, None)
    profile.save(manifest)
    _remove(_installed_in(profile))
    _remove_if_empty(_installed_in(profile).parent)
    profile.remove_if_unused()
    return mounted


def _is_link(folder: Path) -> bool:
    """Also true of a Windows junction, which is what pnpm makes there."""
    return folder.resolve() != folder.parent.resolve() / folder.name


def _remove(folder: Path) -> None:
    if _is_link(folder):
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _version_of(installed: Path) -> str:
    with suppress(OSError, ValueError, KeyError, TypeError):
        version = str(json.loads((installed / "package.json").read_bytes())["version"])
        needed = _bundle_files() if version == __version__ else [Path("index.js")]
        if all((installed / name).is_file() for name in needed):
            return version
    raise Invalid(f"files are missing from {installed}; run `remora setup`")


def _disabled_by(*patches: Path) -> Path | None:
    """The patch file that has the last word on the row, if that word is `disabled`."""
    import yaml

    culprit = None
    for patch in filter(Path.exists, patches):
        try:
            # The base loader reads DSH's `!!js` expressions as plain text.
            entries = yaml.load(patch.read_bytes(), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise Invalid(f"{patch} is not valid YAML ({' '.join(str(error).split())})") from None
        for entry in entries or []:
            if isinstance(entry, dict) and entry.get("id") == ROW and "disabled" in entry:
                culprit = patch if str(entry["disabled"]).lower() == "true" else None
    return culprit
