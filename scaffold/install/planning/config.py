"""Plan the changes to the managed keys in config.toml."""

import re

from scaffold.codex import config
from scaffold.codex.layout import AGENTS, CONFIG
from scaffold.formats import block, documents, keys
from scaffold.formats.keys import ABSENT, KeyEdits
from scaffold.formats.merge_result import ConflictResolution
from scaffold.formats.text import normalize_newlines, restore_newlines
from scaffold.install.planning import config_notes
from scaffold.install.planning.config_merge import ConfigMerger
from scaffold.install.planning.config_selection import GroupSelector
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.planning.setting_groups import LONG_WAITS, PARENT, SETTING_GROUPS
from scaffold.install.state.state_file import SharedFileState
from scaffold.system.errors import ConfigError
from scaffold.system.files import BOM, Key, Table

_BYTE_LIMIT_INCREMENT = 4096


def plan_config(builder: PlanBuilder, required_bytes: int) -> None:
    local = builder.texts[CONFIG]
    shared_state = _get_recorded_state(builder)
    target = builder.get_target_text(CONFIG)
    if local and builder.report_conflict_markers(CONFIG, local):
        return
    if local is None and shared_state:
        if target is not None:
            builder.shared[CONFIG] = shared_state
            builder.report_deleted_file(CONFIG)
            _apply_byte_limit(builder, target, shared_state, required_bytes)
        return

    shared_state = shared_state or _create_initial_state(builder, local, target or "")
    selector = GroupSelector(builder, builder.target, shared_state) if builder.target else None
    skipped_groups = selector.select_skipped_groups() if selector else {}
    if target is not None:
        deletions: KeyEdits = {key: ABSENT for group in skipped_groups for key in group.keys}
        target = documents.apply_edits(CONFIG, target, deletions)
        target = _apply_byte_limit(builder, target, shared_state, required_bytes)
    previous_state = shared_state

    is_fully_managed = (
        shared_state.created
        and not shared_state.user_owned
        and normalize_newlines(local or "") == shared_state.base
    )
    if is_fully_managed:
        if target != shared_state.base:
            builder.texts[CONFIG] = restore_newlines(local or "", target or "")
        shared_state = shared_state.updated(base=target or "")
    else:
        merger = ConfigMerger(builder, local or "", shared_state, target or "")
        builder.texts[CONFIG], shared_state = merger.merge_config()

    _check_codex_still_starts(builder, local)
    if selector:
        config_notes.report_settings(
            builder, selector.conflict_finder, previous_state, target or ""
        )
    if target is not None:
        builder.shared[CONFIG] = shared_state.updated(skipped_groups=list(skipped_groups.values()))
    elif shared_state.created:
        _remove_generated_content(builder)


def _parse_config(text: str | None) -> Table:
    return documents.parse_document(CONFIG, text or "")


def _get_recorded_state(builder: PlanBuilder) -> SharedFileState | None:
    local, shared_state = builder.texts[CONFIG], builder.state.shared.get(CONFIG)
    if (
        shared_state and builder.state.provisional
    ):  # Copier wrote the keys only if it created the file.
        is_created_by_copier = local is not None and shared_state.base in normalize_newlines(local)
        return shared_state.updated(created=True) if is_created_by_copier else None
    return None if local is None and builder.request.restore else shared_state


def _create_initial_state(builder: PlanBuilder, local: str | None, target: str) -> SharedFileState:
    """Return the state of a file that has none recorded.

    If the block is already in AGENTS.md, the files were copied from another install, for example
    with dotfiles. The settings that equal those in `target` are then adopted with the block.
    """
    is_copied = builder.installed.base is None and block.find_block(
        builder.local.texts[AGENTS] or ""
    )
    if local is None or not is_copied:
        return SharedFileState("", created=local is None)
    local_table, target_table = _parse_config(local), _parse_config(target)
    user_keys = [
        key
        for key, value in keys.flatten_table(target_table).items()
        if keys.get_value(local_table, key) != value
    ]
    for group in SETTING_GROUPS:
        # An inferred parent equals the user's own model by construction.
        is_inferred = group is PARENT and builder.request.overrides.questions.isdisjoint(
            ("parent", "variant")
        )
        if is_inferred or not set(group.keys).isdisjoint(user_keys):
            user_keys += group.keys
    base = documents.apply_edits(CONFIG, target, dict.fromkeys(user_keys, ABSENT))
    if _parse_config(base):
        builder.get_merge_result(CONFIG).add_note("adopted")
    header = target.partition("\n")[0]
    return SharedFileState(base, created=header.startswith("#") and header in local)


def _check_codex_still_starts(builder: PlanBuilder, old_text: str | None) -> None:
    """Raise ConfigError if another layer's waits are valid only with the waits being deleted."""
    old, new = (
        config.expand_multi_agent_flag(_parse_config(text))
        for text in (old_text, builder.texts[CONFIG])
    )
    is_deleting = LONG_WAITS.get_values(new).count(ABSENT) > LONG_WAITS.get_values(old).count(
        ABSENT
    )
    if builder.request.command_spec.is_read_only or not is_deleting:
        return
    scopes = builder.local.config_scopes
    for scope in scopes.iter_scopes(repository_only=builder.request.check):
        if scope.config is None or scope.config.describe_invalid_waits():
            continue  # Codex does not start there as it is.
        if reason := scope.config.replace_table(scopes.config_path, new).describe_invalid_waits():
            message = (
                f"Without the waits in {builder.layout.get_display_path(CONFIG)}, Codex would not "
                f"start{scopes.describe_location(scope)}: {reason}. "
                "Set all three waits in that file, or none."
            )
            if builder.target or builder.request.resolve is not ConflictResolution.THEIRS:
                raise ConfigError(message)
            builder.errors.append(message)


def _apply_byte_limit(
    builder: PlanBuilder, target: str, shared_state: SharedFileState, required_bytes: int
) -> str:
    """Return `target`, with a higher byte limit if `required_bytes` exceeds the current one."""
    key: Key = config.DOC_MAX_BYTES
    managed_limit = keys.get_value(_parse_config(shared_state.base), key)
    budget = builder.local.instruction_budget
    # A limit in the user's own config does not help a teammate.
    shared_config = builder.local.config_scopes.load_instruction_config(repository_only=True)
    if budget and required_bytes > min(budget.load_config.max_bytes, shared_config.max_bytes):
        raised_limit = max(
            (required_bytes // _BYTE_LIMIT_INCREMENT + 1) * _BYTE_LIMIT_INCREMENT,
            budget.load_config.max_bytes,
        )
        is_file_deleted = builder.texts[CONFIG] is None and CONFIG in builder.shared
        if (
            keys.get_value(_parse_config(builder.texts[CONFIG]), key) == managed_limit
            and not is_file_deleted
        ):
            managed_limit = raised_limit
            builder.get_merge_result(CONFIG).add_note(
                f"{key[0]} = {raised_limit}, so that Codex cuts nothing new"
            )
        else:
            message = (
                f"With the block, {AGENTS} needs {required_bytes} bytes, "
                f"but your {CONFIG} has Codex load "
                f"{budget.load_config.max_bytes}. Set {key[0]} = {raised_limit} there."
            )
            if builder.texts[AGENTS] != builder.local.texts[AGENTS]:
                raise ConfigError(message)
            builder.errors.append(message)
    if managed_limit is ABSENT or key[0] in _parse_config(target):
        return target
    return documents.apply_edits(CONFIG, target, {key: managed_limit})


def _remove_generated_content(builder: PlanBuilder) -> None:
    """Remove the generated comments, and delete the file if nothing else remains."""
    text = builder.texts[CONFIG] or ""
    for comment in re.findall(
        "(?m)^#.*", builder.state.shared.get(CONFIG, SharedFileState("")).base
    ):
        text = re.sub(rf"(?m)(?:^|(?<={BOM})){re.escape(comment)}(?:\r?\n|\Z)", "", text, count=1)
    builder.texts[CONFIG] = text
    if not normalize_newlines(text).strip():
        builder.delete_file(CONFIG)
