"""Run Codex to find the config file that prevents it from starting."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from scaffold.codex.effective_config import ConfigLayer
from scaffold.doctor import probe
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.config_layers import CheckedScope, ScopeLoader
from scaffold.doctor.finding import Finding
from scaffold.system import files

_MAX_PROCESSES = 4
_UNDEFINED_SERVER = "orchestrator-undefined-server"
_FIX = "Correct that setting."


def find_invalid_layer(codex: str, loader: ScopeLoader, timeout: float) -> Finding | None:
    """Return a finding for the layer with which Codex fails in the default scope, if any.

    Loading the config outside the project, then in each directory with a layer, identifies it.
    """
    scope = loader.default_scope
    machine_layers = [layer for layer in scope.config.layers if layer.kind != "project"]
    attempts = [(os.path.abspath(os.sep), machine_layers)] + [
        (os.path.dirname(os.path.dirname(layer.path)), [layer])
        for layer in scope.config.layers
        if layer.kind == "project"
    ]
    for directory, layers in attempts:
        if cause := _read_startup_error(codex, directory, None, timeout):
            return loader.create_finding(scope, _find_source(cause, layers).path, cause, _FIX)
    return None


def check_other_scopes(
    context: CheckContext, codex: str | None, timeout: float
) -> Iterator[Finding]:
    """Report each subdirectory and profile in which Codex cannot start, once per file."""
    loader = context.scope_loader

    def check_scope(scope: CheckedScope) -> list[Finding]:
        if findings := list(loader.find_static_errors(scope)):
            return findings
        is_combination = scope.profile is not None and scope.directory != context.directory
        if codex is None or context.trusted_probe_result is None:
            return list(loader.find_unknown_keys(scope))
        return [] if is_combination else list(_probe_scope(context, codex, scope, timeout))

    findings_by_file: dict[str, Finding] = {}
    with ThreadPoolExecutor(_MAX_PROCESSES) as pool:
        for findings in pool.map(check_scope, context.other_scopes):
            for finding in findings:
                findings_by_file.setdefault(finding.file, finding)
    yield from findings_by_file.values()


def _probe_scope(
    context: CheckContext, codex: str, scope: CheckedScope, timeout: float
) -> Iterator[Finding]:
    try:
        cause = _read_startup_error(codex, scope.directory, scope.profile, timeout)
    except probe.ProbeError as error:
        yield error.finding
        return
    if cause:
        layers = [layer for layer in scope.config.layers if layer not in context.config.layers]
        source = _find_source(cause, layers or list(scope.config.layers))
        yield context.scope_loader.create_finding(scope, source.path, cause, _FIX)


def _read_startup_error(codex: str, directory: str, profile: str | None, timeout: float) -> str:
    """Return Codex's reason for rejecting the config in `directory`, or "" if it loads.

    Looking up an undefined MCP server loads the whole config, accepts a profile, and neither
    starts a server nor contacts the provider.
    """
    profile_options = [] if profile is None else [f"--profile={profile}"]
    command = [codex, *profile_options, "mcp", "get", _UNDEFINED_SERVER]
    stderr_text = files.decode_text(probe.run_codex(command, directory, timeout).stderr)
    error = stderr_text.partition("Error:")[2].partition("Stack backtrace:")[0]
    return "" if _UNDEFINED_SERVER in error else " ".join(error.rpartition("Caused by:")[2].split())


def _find_source(cause: str, layers: list[ConfigLayer]) -> ConfigLayer:
    """Return the last of `layers` that `cause` names, or that has a key or value that it names.

    Default to the last layer that the user can edit.
    """
    quoted_names = {name.partition(".")[0] for name in re.findall(r"`([\w.-]+)`", cause)}
    file_layers = [layer for layer in reversed(layers) if layer.path]
    return max(
        file_layers,
        key=lambda layer: (
            layer.path in cause,
            not quoted_names.isdisjoint(layer.table),
            any(isinstance(value, str) and value in cause for value in layer.table.values()),
            bool(layer.table),
            layer.kind in ("user", "profile", "project"),
        ),
    )
