"""Plan the changes to the managed entries in hooks.json."""

from scaffold.codex.layout import HOOKS
from scaffold.formats import documents, hooks
from scaffold.formats.hooks import HookEntry, HookIdentity
from scaffold.formats.merge_result import ConflictResolution
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.state.state_file import SharedFileState
from scaffold.system.errors import ConfigError

_EMPTY_HOOKS_JSON = "{}"

_Entries = dict[HookIdentity, HookEntry]


def plan_hooks(builder: PlanBuilder) -> None:
    local, target = builder.texts.get(HOOKS), builder.get_target_text(HOOKS)
    shared_state = builder.state.shared.get(HOOKS)
    if local is not None and (shared_state or target is not None):
        if not builder.report_conflict_markers(HOOKS, local):
            _merge_hooks(builder, local, shared_state, target)
    elif target is not None and shared_state and not builder.request.restore:
        builder.shared[HOOKS] = shared_state.updated(base=target)
        builder.report_deleted_file(HOOKS)
    elif target is not None:
        builder.texts[HOOKS] = target
        builder.shared[HOOKS] = SharedFileState(target, created=True)
    old_text, new_text = builder.local.texts.get(HOOKS), builder.texts.get(HOOKS)
    if old_text and new_text and old_text != new_text:
        _report_invalidated_approvals(builder, old_text, new_text)


def _merge_hooks(
    builder: PlanBuilder, local: str, shared_state: SharedFileState | None, target: str | None
) -> None:
    if shared_state and local == shared_state.base == target:
        builder.shared[HOOKS] = shared_state
        return
    base = hooks.parse_entries(shared_state.base if shared_state else _EMPTY_HOOKS_JSON)
    target_entries = hooks.parse_entries(target or _EMPTY_HOOKS_JSON, base)
    if shared_state and (merged := hooks.merge_duplicates(local, base)) != local:
        builder.get_merge_result(HOOKS).add_note("merged duplicate definitions")
        local = merged
    local_entries = hooks.parse_entries(local, base, target_entries)
    if shared_state is None:
        if reason := hooks.find_rejection_reason(local):
            raise ConfigError(
                f"Codex runs no hook from {builder.layout.get_display_path(HOOKS)}, since {reason}."
            )
        shared_state = _create_initial_state(builder, local, local_entries, target_entries)

    text = local
    for identity in base | target_entries:
        text = _merge_entry(
            builder,
            text,
            shared_state,
            identity,
            base.get(identity),
            local_entries.get(identity),
            target_entries.get(identity),
        )
    builder.texts[HOOKS] = text

    if target is not None:
        builder.shared[HOOKS] = shared_state.updated(base=target)
    elif shared_state.created and not documents.parse_document(HOOKS, text):
        builder.delete_file(HOOKS)


def _create_initial_state(
    builder: PlanBuilder, local: str, local_entries: _Entries, target_entries: _Entries
) -> SharedFileState:
    """Return the state of a hooks.json that has none recorded.

    An entry that looks like a managed one is the user's if it predates the install or was kept.
    Otherwise git has left it, from a merge or an undone run, and it is managed again.
    """
    installed = builder.installed
    has_user_entries = (
        installed.base is None or builder.state.provisional or HOOKS in builder.kept_orphans
    )
    preexisting_names = [
        _format_hook_name(identity, entry)
        for identity, entry in target_entries.items()
        if identity in local_entries and has_user_entries
    ]
    return SharedFileState(
        _EMPTY_HOOKS_JSON,
        created=not has_user_entries and local == builder.get_target_text(HOOKS),
        user_owned=hooks.find_empty_containers(local) + preexisting_names,
    )


def _merge_entry(
    builder: PlanBuilder,
    text: str,
    shared_state: SharedFileState,
    identity: HookIdentity,
    base_entry: HookEntry | None,
    local_entry: HookEntry | None,
    target_entry: HookEntry | None,
) -> str:
    merge_result, event = builder.get_merge_result(HOOKS), identity.event
    name = _format_hook_name(identity, base_entry or target_entry)
    if local_entry is None:
        if target_entry and (base_entry is None or builder.request.restore):
            return hooks.add_entry(text, event, target_entry)
        if target_entry:
            restore_command = builder.layout.format_command("sync --restore")
            merge_result.add_note(f"our {name} stays deleted; {restore_command} brings it back")
        return text
    if target_entry and local_entry.definition == target_entry.definition:
        return text
    if base_entry is None or name in shared_state.user_owned:
        merge_result.add_note(f"kept your own {name}")
        return text

    if local_entry.definition != base_entry.definition:
        if target_entry and target_entry.definition == base_entry.definition:
            merge_result.add_note(f"kept your changes to the {name}")
            return text
        if builder.target is None:
            may_replace = builder.can_discard_edits(HOOKS, str(base_entry), str(local_entry))
        else:
            reason = f"you edited the {name}, which {'changes' if target_entry else 'is removed'}"
            may_replace = (
                merge_result.resolve_conflict(reason, str(local_entry), str(target_entry or ""))
                is ConflictResolution.THEIRS
            )
        if not may_replace:
            return text
    if target_entry:
        return hooks.replace_entry(text, event, local_entry, target_entry)
    return hooks.remove_entry(text, event, local_entry, keep_containers=shared_state.user_owned)


def _report_invalidated_approvals(builder: PlanBuilder, old_text: str, new_text: str) -> None:
    """Name each hook that needs approval again, which covers its definition and its position."""
    before, after = hooks.parse_entries(old_text), hooks.parse_entries(new_text)
    unapproved_names = []
    for identity, entry in after.items():
        old_entry = before.get(identity)
        is_approved = (
            old_entry is not None
            and old_entry.position == entry.position
            and old_entry.definition == entry.definition
        )
        if is_approved:
            continue
        if identity.command == hooks.PROGRAM:
            matcher = f" (`{entry.matcher}`)" if entry.matcher else ""
            unapproved_names.append(identity.event + matcher)
        else:
            builder.notes.append(
                f"Your {identity.event} hook `{identity.command}` has moved up, so Codex skips it "
                "until you approve it again with /hooks."
            )
    if unapproved_names and HOOKS in builder.state.shared:
        builder.notes.append(
            "Codex skips these new or changed hooks until each user approves them with /hooks: "
            f"{', '.join(unapproved_names)}. The others stay approved."
        )


def _format_hook_name(identity: HookIdentity, template_entry: HookEntry | None) -> str:
    """Return the name for messages and state.json. An event's first entry needs no matcher."""
    is_first = template_entry is None or template_entry.group_index == 0
    return f"{identity.event} hook" + ("" if is_first else f" for `{identity.matcher}`")
