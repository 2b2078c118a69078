"""Define the findings that the checks report. docs/doctor.md explains each code."""

from enum import StrEnum, auto
from typing import NamedTuple


class Severity(StrEnum):
    ERROR = auto()  # Codex will not run the setup as configured.
    NOTE = auto()


class FindingCode(StrEnum):
    """Identify the kind of a finding. Scripts match on the values, so they never change."""

    NOT_INSTALLED = "not-installed"
    RECORD_DAMAGED = "record-damaged"
    SYNC_NEEDED = "sync-needed"
    ORPHANED = "orphaned"
    NESTED_INSTALL = "nested-install"
    DIRECTORY_SYMLINKED = "folder-symlinked"
    GIT_IGNORED = "git-ignored"
    UNTAGGED = "untagged"

    CODEX_TIMEOUT = "codex-timeout"
    CODEX_UNREADABLE = "codex-unreadable"
    CODEX_OLD = "codex-old"
    CODEX_UNTESTED = "codex-untested"
    CODEX_HOME_DIFFERS = "codex-home-differs"
    UNTRUSTED = "untrusted"
    CONFIG_INVALID = "config-invalid"
    SETTINGS_INVALID = "settings-invalid"
    SETTING_DELETED = "setting-deleted"
    SETTING_CONFLICTS = "setting-conflicts"
    NOT_ENFORCED = "not-enforced"

    BLOCK_MISSING = "block-missing"
    BLOCK_HIDDEN = "block-hidden"
    BLOCK_CONFLICT = "block-conflict"
    BLOCK_CUT = "block-cut"
    NESTED_CUT = "nested-cut"
    TEXT_CUT = "text-cut"
    OWN_RULES = "own-rules"
    SKILL_NOT_LOADED = "skill-not-loaded"
    SKILL_DUPLICATED = "skill-duplicated"

    ROLE_MISSING = "role-missing"
    ROLE_MALFORMED = "role-malformed"
    ROLE_SYMLINKED = "role-symlinked"
    ROLE_SHADOWED = "role-shadowed"
    ROLE_INHERITS = "role-inherits"
    ROLE_KEY_IGNORED = "role-key-ignored"
    SPAWN_UNAVAILABLE = "spawn-unavailable"
    SPAWN_UNCONFIRMED = "spawn-unconfirmed"

    MODEL_MISSING = "model-missing"
    MODEL_CUSTOM = "model-custom"
    MODEL_SUPERSEDED = "model-superseded"
    MODEL_OVERTAKEN = "model-overtaken"
    SPAWN_MODEL_MISSING = "spawn-model-missing"
    EFFORT_UNSUPPORTED = "effort-unsupported"
    PARENT_DIFFERS = "parent-differs"
    ANSWERS_DIFFER = "answers-differ"

    HOOK_MISSING = "hook-missing"
    HOOK_REJECTED = "hook-rejected"
    HOOK_IN_WORKTREE = "hook-in-worktree"
    HOOK_NOT_ON_PATH = "hook-not-on-path"
    HOOK_UNAPPROVED = "hook-unapproved"
    HOOK_CHANGED = "hook-changed"
    HOOK_DISABLED = "hook-disabled"
    HOOKS_SPLIT = "hooks-split"


class Finding(NamedTuple):
    code: FindingCode
    file: str  # Relative to the project root, or absolute for a user-level file.
    cause: str
    fix: str
    severity: Severity = Severity.ERROR


def create_note(code: FindingCode, file: str, cause: str, fix: str) -> Finding:
    return Finding(code, file, cause, fix, Severity.NOTE)
