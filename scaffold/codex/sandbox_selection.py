"""Select the sandbox of an unattended Codex run, and check that it starts.

Unless a mode is requested, the run gets no more permissions than the user's config grants.
"""

import subprocess
import sys
from typing import NamedTuple

from scaffold.codex import config
from scaffold.codex.effective_config import ConfigLayer, ConfigLoader
from scaffold.system import git, processes

READ_ONLY = "read-only"
WORKSPACE_WRITE = "workspace-write"

# The mode that a run gets for each value of `sandbox_mode` and `default_permissions`. It is
# unattended, so it is sandboxed even if the user's own sessions are not.
_MODES = {
    READ_ONLY: READ_ONLY,
    ":read-only": READ_ONLY,
    WORKSPACE_WRITE: WORKSPACE_WRITE,
    ":workspace": WORKSPACE_WRITE,
    "danger-full-access": WORKSPACE_WRITE,
    ":danger-full-access": WORKSPACE_WRITE,
}
_PROBE_TIMEOUT_SECONDS = 5
_USAGE_ERROR_EXIT_CODE = 2


class Sandbox(NamedTuple):
    name: str  # A mode, or one of the user's permission profiles.
    reason: str = ""
    is_default: bool = False  # True if Codex selects it when no setting is present.

    @property
    def setting(self) -> str:
        key = "sandbox_mode" if self.name in _MODES else "default_permissions"
        return f"{key}={self.name}"

    def build_codex_options(self) -> list[str]:
        if self.is_default:
            # An option would also override config layers that are not files, such as MDM.
            return []
        return ["-s", self.name] if self.name in _MODES else ["-c", self.setting]


def select_sandbox(
    directory: str, requested_mode: str | None = None, *, will_be_trusted: bool = False
) -> Sandbox:
    """Return the sandbox for a run in `directory`. `requested_mode` overrides the config."""
    if requested_mode:
        return Sandbox(requested_mode, "--sandbox says so")
    loader = ConfigLoader()
    effective_config = loader.load_config(directory, assume_trusted=will_be_trusted)
    # A new worktree lacks its main checkout's config, if that is not committed.
    main_config = loader.load_config(
        git.find_main_checkout(directory) or directory, assume_trusted=will_be_trusted
    )
    all_layers = (*effective_config.layers, *main_config.layers)
    project_layers = [layer for layer in all_layers if layer.kind == "project"]
    machine_layers = [layer for layer in effective_config.layers if layer.kind != "project"]
    # The user's config overrides the system's, but a project may only restrict the result.
    candidates = [*_list_sandboxes(machine_layers)[-1:], *_list_sandboxes(project_layers)]
    trust = effective_config.trust_level
    if candidates:
        # A profile may deny paths, and a mode would drop that. So it ranks between the two modes.
        return min(
            candidates,
            key=lambda candidate: {READ_ONLY: 0, WORKSPACE_WRITE: 2}.get(candidate.name, 1),
        )
    if trust == "untrusted":
        # Codex's default for such a project is writable.
        return Sandbox(READ_ONLY, "you marked this project as untrusted in Codex")
    if trust:
        return Sandbox(WORKSPACE_WRITE, is_default=True)
    return Sandbox(READ_ONLY, "you have not yet trusted this project in Codex", is_default=True)


def _list_sandboxes(layers: list[ConfigLayer]) -> list[Sandbox]:
    """Return the sandbox of each of `layers` that sets one."""
    sandboxes = []
    for layer in layers:
        profile = config.get_string(layer.table, ("default_permissions",))
        if name := profile or config.get_string(layer.table, ("sandbox_mode",)):
            sandboxes.append(Sandbox(_MODES.get(name, name), f"{layer.path} says so"))
    return sandboxes


def probe_sandbox(codex: str, sandbox: Sandbox, directory: str) -> str:
    """Return the reason why no command can run in `sandbox`, or "" if none is detected.

    Without this probe, `codex exec` on Linux would spend a whole turn on failing commands and then
    report success.
    """
    if sys.platform != "linux":
        return ""
    command = [codex, "sandbox", "-c", sandbox.setting, "--", "/bin/sh", "-c", ":"]
    try:
        process = processes.run_process(command, _PROBE_TIMEOUT_SECONDS, directory)
    except subprocess.TimeoutExpired:
        return ""
    # A usage error does not indicate a sandbox failure.
    if process.returncode in (0, _USAGE_ERROR_EXIT_CODE):
        return ""
    cause = " ".join(process.stderr.decode("utf-8", "replace").split())[-500:]
    return f"Codex cannot run commands in its sandbox: {cause}"
