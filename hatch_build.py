"""Build hook that adds the template to the wheel, and its provenance to the wheel and sdist."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        sys.path.insert(0, self.root)
        from scaffold.setup import build, provenance

        self.temporary_directory = (
            TemporaryDirectory()
        )  # Deleted when the hook is garbage-collected.
        provenance_path = Path(self.temporary_directory.name, provenance.FILE)
        provenance_path.write_bytes(
            msgspec.json.encode(provenance.read_source_provenance(self.root))
        )
        if self.target_name == "sdist":
            build_data["force_include"][str(provenance_path)] = provenance.FILE
        else:
            build.write_bundle(self.root, self.temporary_directory.name)
            build_data["force_include"][self.temporary_directory.name] = "scaffold/_bundle"
