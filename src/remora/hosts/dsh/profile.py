"""One DSH profile: a folder whose `package.json` lists the bundles that it loads."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from remora.errors import Invalid
from remora.files import write_atomic

# DSH makes these on first use, and then without Remora. Making them first needs no `dsh` command, which
# people who run it through npx or the SDK do not have.
SHIPPED = {
    "acp": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-acp-app"],
    "headless": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless"],
    "sdk": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app"],
    "web": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"],
}
PATCH_FILE = "cordis.patch.yml"

Manifest = dict[str, Any]


def bundles(manifest: Manifest) -> list[str]:
    listed: list[str] = manifest["dsh"]["profile"]["bundles"]
    return listed


@dataclass(frozen=True)
class Profile:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def manifest(self) -> Path:
        return self.folder / "package.json"

    def load(self) -> Manifest:
        try:
            manifest: Manifest = json.loads(self.manifest.read_bytes())
            if isinstance(bundles(manifest), list) and isinstance(manifest.get("dependencies", {}), dict):
                return manifest
        except (ValueError, RecursionError) as error:
            raise Invalid(f"{self.manifest} is not valid JSON ({error})") from None
        except (KeyError, TypeError):
            pass
        raise Invalid(f"{self.manifest} does not list its bundles as a DSH profile does")

    def save(self, manifest: Manifest) -> None:
        if manifest != self.load():
            write_atomic(self.manifest, _as_dsh_writes(manifest))

    def create(self) -> None:
        for name, text in self._template().items():
            if not (self.folder / name).exists():
                write_atomic(self.folder / name, text)

    def remove_if_unused(self) -> None:
        """DSH adds a file to any profile that it loads."""
        if self.name not in SHIPPED:
            return
        template = {self.folder / name: text.encode() for name, text in self._template().items()}
        if set(self.folder.iterdir()) == template.keys() and all(f.read_bytes() == b for f, b in template.items()):
            for file in template:
                file.unlink()
            self.folder.rmdir()

    def _template(self) -> dict[str, str]:
        manifest = {
            "name": f"dsh-profile-{self.name}",
            "private": True,
            "dependencies": {},
            "dsh": {"profile": {"bundles": SHIPPED[self.name]}},
        }
        return {
            PATCH_FILE: "# Your own changes to this profile, as a list of patch entries.\n[]\n",
            "pnpm-workspace.yaml": "packages:\n  - .\n\nnodeLinker: hoisted\nautoInstallPeers: false\n",
            "package.json": _as_dsh_writes(manifest),
        }


def _as_dsh_writes(manifest: Manifest) -> str:
    return json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"
