"""Read the source files of a template, from this checkout or from a fork."""

import os
from collections.abc import Iterator

from scaffold.setup import yaml_text
from scaffold.system import files, paths
from scaffold.system.digests import compute_digest


def read_variant_documents(root: str) -> dict[str, object]:
    """Return the documents that `!include variants/*.yml` yields, keyed by file name."""
    names = [name for name in list_source_files(root, "variants") if name.endswith(".yml")]
    return {
        name: yaml_text.parse_yaml(read_source_file(root, name), name)
        for name in names
        if name.count("/") == 1
    }


def compute_template_digest(root: str) -> str:
    """Return a digest that changes whenever the same answers could render differently."""
    names = [
        "copier.yml",
        *list_source_files(root, "variants"),
        *list_source_files(root, "templates"),
    ]
    return compute_digest(
        files.encode_text("\0".join(f"{name}\0{read_source_file(root, name)}" for name in names))
    )


def read_source_file(root: str, name: str) -> str:
    return files.read_text(os.path.join(root, name)) or ""


def list_source_files(root: str, directory: str) -> list[str]:
    def walk_files() -> Iterator[str]:
        for parent, _, names in os.walk(os.path.join(root, directory)):
            relative_directory = paths.make_relative(parent, root)
            yield from (f"{relative_directory}/{name}" for name in names)

    return sorted(walk_files())
