"""Keep the user-level block out of a run, and keep a run out of the user's working tree."""

import os
import sys

from scaffold.codex.effective_config import EffectiveConfig
from scaffold.codex.layout import AGENTS, get_codex_home
from scaffold.codex.linked_home import create_linked_home
from scaffold.formats import block
from scaffold.system import files, paths, staging
from scaffold.system.errors import ConfigError
from scaffold.system.files import Key

_WORKSPACE_SETTINGS = "sandbox_workspace_write"
_HOOK_STATES: Key = ("hooks", "state")


def remove_block(text: str) -> str:
    span = block.find_block(text)
    return block.remove_block(text, span, block.Padding()) if span else text


def isolate_home(
    directory: str, effective_config: EffectiveConfig
) -> tuple[dict[str, str], dict[Key, object]]:
    """Return the environment variables and settings with which Codex loads no user-level block.

    If there is such a block, create a mirror of the Codex home without it at `directory`.
    """
    home = paths.resolve_path(get_codex_home())
    text = files.read_text(os.path.join(home, AGENTS)) or ""
    user_text = remove_block(text)
    if user_text == text:
        return {}, {}
    os.makedirs(os.path.join(home, "sessions"), exist_ok=True)  # So that the logs outlast the run.
    if not create_linked_home(directory, [AGENTS], effective_config):
        raise ConfigError(
            f"Every run would load the user-level rules in {os.path.join(home, AGENTS)}. Hiding "
            "them needs symlinks, and a login that is not stored in the keyring. Run `orchestrator "
            "remove --user` before the comparison, and name the presets with --preset."
        )
    staging.create_file(os.path.join(directory, AGENTS), user_text, staging.PRIVATE_MODE)
    # Codex keys the user's decision about a hook by the path of its file.
    hook_states = {
        directory + key.removeprefix(home): state
        for key, state in effective_config.get_table(_HOOK_STATES).items()
        if key.startswith(home + os.sep)
    }
    return {"CODEX_HOME": directory}, {_HOOK_STATES: hook_states} if hook_states else {}


def restrict_sandbox(repository: str, effective_config: EffectiveConfig) -> dict[Key, object]:
    """Return the settings that remove every grant of write access to `repository`."""
    # An approval, by a hook or by Codex's automatic reviewer, would lift the sandbox.
    settings: dict[Key, object] = {("approval_policy",): "never"}
    if sys.platform != "win32" and paths.is_inside(repository, paths.resolve_path("/tmp")):
        settings[_WORKSPACE_SETTINGS, "exclude_slash_tmp"] = True
    roots_key = (_WORKSPACE_SETTINGS, "writable_roots")
    if origin := effective_config.get_origin(roots_key):
        roots = [
            paths.resolve_path(os.path.join(os.path.dirname(origin.path), os.path.expanduser(root)))
            for root in effective_config.get_value(roots_key)
        ]
        settings[roots_key] = [
            root
            for root in roots
            if not paths.is_inside(root, repository) and not paths.is_inside(repository, root)
        ]
    return settings
