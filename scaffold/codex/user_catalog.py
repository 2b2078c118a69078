"""Load the model catalog of the installed Codex, without a network request."""

import os
from functools import cache
from typing import TYPE_CHECKING

from scaffold.codex import catalog, providers
from scaffold.codex.catalog import Catalog
from scaffold.codex.effective_config import READ_ERRORS, EffectiveConfig, load_effective_config
from scaffold.system import debug, executables, files
from scaffold.system.errors import CommandError

if TYPE_CHECKING:
    from subprocess import Popen

_TIMEOUT_SECONDS = 10
_PIPE_BYTES = 2**20  # About the size of the output, so that Codex does not block on the pipe.
_VERSION_ARGUMENTS = ("--version",)
_CATALOG_ARGUMENTS = ("debug", "models", "--bundled")

_processes: "dict[tuple[str, ...], Popen[bytes] | None]" = {}  # Keyed by arguments.


def prefetch_catalog() -> None:
    """Start Codex in the background, for a later call to `get_catalog`."""
    has_cache = os.path.exists(catalog.get_cache_path())
    _start_codex(_VERSION_ARGUMENTS if has_cache else _CATALOG_ARGUMENTS)


def get_catalog(effective_config: EffectiveConfig | None = None) -> Catalog | None:
    """Return the catalog that Codex uses with `effective_config`, or None if it is unknown.

    The default is the config outside any project. The catalog is unknown if it or that config is
    unreadable, or if Codex has to be asked and does not answer.
    """
    try:
        effective_config = effective_config or load_effective_config(None)
        configured_catalog = catalog.read_configured_catalog(effective_config)
    except READ_ERRORS:
        return None
    if configured_catalog is not None:
        return configured_catalog
    if prefixes := providers.get_slug_prefixes(effective_config):
        return catalog.add_slug_prefixes(_load_bundled_catalog() or {}, prefixes) or None
    return _load_account_catalog() or _load_bundled_catalog()


def clear_cache() -> None:
    """Clear the cached catalog, so that a long-running process detects changes to Codex."""
    for arguments in list(_processes):
        _read_output(arguments)  # Wait for the process.
    for function in (_load_account_catalog, _load_bundled_catalog):
        function.cache_clear()


@cache
def _load_account_catalog() -> Catalog | None:
    if not os.path.exists(catalog.get_cache_path()):
        return None
    version_words = files.decode_text(_read_output(_VERSION_ARGUMENTS)).split()
    return catalog.read_account_catalog(version_words[-1] if version_words else None)


@cache
def _load_bundled_catalog() -> Catalog | None:
    return catalog.parse_catalog(_strip_prompts(_read_output(_CATALOG_ARGUMENTS)))


def _strip_prompts(catalog_json: bytes) -> str:
    """Return `catalog_json` without the model prompts, which take time and 5 MiB to decode."""
    import msgspec

    try:
        models = msgspec.json.decode(catalog_json, type=dict[str, list[dict[str, msgspec.Raw]]])
        stripped_models = [
            {key: model[key] for key in catalog.MODEL_KEYS & model.keys()}
            for model in models["models"]
        ]
    except (msgspec.DecodeError, KeyError):
        return files.decode_text(catalog_json)
    return files.decode_text(msgspec.json.encode({"models": stripped_models}))


def _read_output(arguments: tuple[str, ...]) -> bytes:
    """Return the stdout of Codex with `arguments`. It is empty if Codex is missing or times out."""
    _start_codex(arguments)
    process = _processes.pop(arguments)  # The process object keeps a copy of the output.
    if process is None:
        return b""
    from subprocess import TimeoutExpired

    try:
        return process.communicate(timeout=_TIMEOUT_SECONDS)[0]
    except TimeoutExpired:
        from scaffold.system import processes

        processes.terminate_process_tree(process.pid, grace_period=0)
        return b""


def _start_codex(arguments: tuple[str, ...]) -> None:
    """Start Codex with `arguments`, unless such a process has yet to be read."""
    if arguments not in _processes:
        codex = executables.find_executable("codex")
        _processes[arguments] = _start_process([codex, *arguments]) if codex else None


def _start_process(command: list[str]) -> "Popen[bytes] | None":
    from subprocess import DEVNULL, PIPE, Popen

    debug.log_command(command)
    try:
        return Popen(
            executables.prepare_command(command),
            cwd=os.path.dirname(command[0]),  # A batch file searches cwd first for executables.
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=DEVNULL,
            env=os.environ | {"CODEX_HOME": os.devnull},  # Codex would create files in a real one.
            pipesize=_PIPE_BYTES,
        )
    except (OSError, CommandError):
        return None
