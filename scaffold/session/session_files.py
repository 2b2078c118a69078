"""Write a session's roles, skills and guard policy to the user's cache directory.

The directory is named after its content. Concurrent sessions therefore never modify each other's
files, and nothing needs to be deleted when Codex exits.
"""

import json
import os
import time
from contextlib import suppress

from scaffold.codex import config
from scaffold.codex.layout import AGENTS, CONFIG, HOOKS, get_role_path
from scaffold.formats import block, documents
from scaffold.formats.merge_result import ConflictResolution, MergeResult
from scaffold.install import locations
from scaffold.session.session_setup import SessionSetup
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system import cache_directory, digests, files, staging
from scaffold.system.errors import UsageError

_CACHE_NAME = "sessions"
_ROLE_QUESTIONS = ("added_roles", "models", "efforts")
_MAX_UNUSED_SECONDS = 30 * 24 * 3600


def build_session_files(session: SessionSetup) -> dict[str, str]:
    """Return the text of each file by its project path, with the user's edits merged in.

    The entry for AGENTS.md holds only the body of the block.
    """
    if session.rendered is None:
        return {}
    texts = {
        path: _merge_local_edits(session, path, text)
        for path, text in session.rendered.files.items()
        if path not in (CONFIG, HOOKS)
    }
    for name, role in session.rendered.setup.roles.items():
        path = get_role_path(name)
        if role.model and session.overrides_agent(name):
            edits = {config.MODEL: role.model, config.EFFORT: role.effort}
            texts[path] = documents.apply_edits(path, texts[path], edits)
    return texts


def list_session_roles(session: SessionSetup, rendered: RenderedTemplate) -> list[str]:
    """Return the roles whose files the session supplies.

    Codex loads the user's own file for an added role. Raise UsageError if there is no such file,
    or if the session changes a file that it cannot copy.
    """
    names = []
    for name, role in rendered.setup.roles.items():
        if not role.added or _read_local_file(session, get_role_path(name)) is not None:
            names.append(name)
        elif any(name in session.overrides.get_mapping(question) for question in _ROLE_QUESTIONS):
            raise UsageError(
                f"The role {name} needs its own file, which one session cannot create, and no "
                f"trusted setup here has {get_role_path(name)}. Give the role in full in a preset, "
                "or add it with `orchestrator upgrade --add-role`."
            )
    return names


def _read_local_file(session: SessionSetup, path: str) -> str | None:
    """Return the installed text of `path`, unless Codex would not load it from the project."""
    if session.layout is None or not session.is_trusted:
        return None
    return locations.read_file(session.layout, path)


def _merge_local_edits(session: SessionSetup, path: str, text: str) -> str:
    """Return `text` with the user's edits to the installed file. `text` wins a conflict."""
    base = session.installed.files.get(path) if session.installed else None
    local = _read_local_file(session, path)
    if path == AGENTS:
        span = block.find_block(local or "", base)
        local = block.extract_body(local[span.start : span.end]) if local and span else None
        base, text = base and block.extract_body(base), block.extract_body(text)
    if local is None:
        return text
    if session.rendered and path in session.rendered.role_stubs:
        return local
    if base is None:
        return text
    merge_result = MergeResult.create_silent(ConflictResolution.THEIRS)
    return documents.merge_user_edits(path, base, local, text, merge_result)


def write_session_directory(texts: dict[str, str]) -> str:
    """Return the path of a private directory that contains `texts`, creating it if necessary."""
    root = cache_directory.get_cache_path(_CACHE_NAME)
    directory = os.path.join(root, digests.compute_digest(json.dumps(texts).encode()))
    cache_directory.create_cache_directory()
    os.makedirs(directory, exist_ok=True)
    os.utime(directory)
    for path, text in texts.items():
        location = os.path.join(directory, *path.split("/"))
        if files.read_text(location) != text:
            os.makedirs(os.path.dirname(location), exist_ok=True)
            staging.write_private_file(location, text)
    _delete_unused_directories(root)
    return directory


def _delete_unused_directories(root: str) -> None:
    for entry in os.scandir(root):
        with suppress(FileNotFoundError):  # Another session deleted it first.
            if time.time() - entry.stat().st_mtime > _MAX_UNUSED_SECONDS:
                import shutil

                shutil.rmtree(entry.path)
