"""Build and cache the bundle for an editable install, from the checkout's current template."""

import os

from scaffold.setup import sources
from scaffold.system.digests import compute_digest
from scaffold.system.files import encode_text

_CACHE_DIRECTORY = ".bundle_cache"
_BUNDLE_BUILD_MODULES = ("build.py", "bundle.py", "variants.py")


def ensure_bundle_directory(root: str) -> str:
    input_paths = [f"scaffold/setup/{name}" for name in _BUNDLE_BUILD_MODULES]
    input_paths += sources.list_source_files(root, "presets")
    code = [path + sources.read_source_file(root, path) for path in input_paths]
    name = compute_digest(encode_text("".join([sources.compute_template_digest(root), *code])))
    directory = os.path.join(root, _CACHE_DIRECTORY, name)
    if not os.path.isdir(directory):
        _build_bundle(root, directory)
    return directory


def _build_bundle(root: str, directory: str) -> None:
    import tempfile

    from scaffold.setup import build

    os.makedirs(os.path.dirname(directory), exist_ok=True)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(directory)) as temporary_directory:
        staging_directory = os.path.join(temporary_directory, "bundle")
        os.mkdir(staging_directory)
        build.write_bundle(root, staging_directory)
        try:
            os.rename(staging_directory, directory)
        except OSError:
            if not os.path.isdir(directory):  # Otherwise a concurrent process built it first.
                raise
