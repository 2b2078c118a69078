"""Plan the changes to fully managed files: skills, references, roles and settings."""

from scaffold.codex import config
from scaffold.codex.layout import CONFIG, ROLES, ROUTING, SHARED
from scaffold.formats import documents, keys
from scaffold.formats.file_format import FileFormat, detect_format
from scaffold.formats.keys import ABSENT
from scaffold.formats.text import is_conflict_marker
from scaffold.install.planning import role_stubs
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.planning.snapshot import PreviousFile
from scaffold.install.state import merge_base


def plan_owned_files(builder: PlanBuilder) -> None:
    target_files = builder.target.owned_files if builder.target else {}
    paths = {*merge_base.list_managed_paths(builder.installed), *target_files} - set(SHARED)
    for path in sorted(paths):
        base = merge_base.get_merge_base(builder.installed, path, builder.texts[path])
        if base is None and path in target_files:  # A stub's role may have become a managed one.
            base = role_stubs.find_unedited_stub(builder, path)
        if base is not None and path not in target_files:
            builder.kept_bases[path] = base
        _plan_file(builder, path, base, target_files.get(path))
        _back_up_unverified_text(builder, path, base)


def _back_up_unverified_text(builder: PlanBuilder, path: str, base: str | None) -> None:
    """Request a backup if `path` is replaced, and its `base` may include an edit by the user.

    A search and replace may have changed both the file and rendered.json. And where `base` is the
    file itself, its digest ignores some edits to Markdown, such as a split paragraph.
    """
    installed, local = builder.installed, builder.local.texts[path]
    if base is None or local is None or builder.texts[path] == local:
        return
    if installed.is_applied and path in (installed.base.files if installed.base else ()):
        return
    applied_digest = builder.state.owned.get(path)
    rendered = installed.base.files.get(path) if installed.base else None
    is_known_base = base in (rendered, builder.state.bases.get(path))
    is_verified = applied_digest in (None, documents.compute_content_digest(path, base)) and (
        is_known_base or detect_format(path) is not FileFormat.MARKDOWN
    )
    builder.get_merge_result(path).discards_user_text |= not is_verified


def _plan_file(builder: PlanBuilder, path: str, base: str | None, target: str | None) -> None:
    if path == ROUTING:
        base, target = _migrate_routing_rules(builder, base, target)
    local = builder.texts[path]
    if target is not None and path in builder.reset_paths:
        if path.startswith(f"{ROLES}/") and not _resolve_role_collision(builder, path, target):
            builder.texts[path] = builder.local.texts[path]
    elif target is None:
        _plan_removal(builder, path, base)
    elif local is not None and (previous := builder.local.files_before_copier.get(path)):
        _redo_copier_merge(builder, path, previous, target)
    elif base is None or (local is None and builder.request.restore):
        _plan_addition(builder, path, target)
    elif local is None:
        builder.report_deleted_file(path)
    elif not builder.report_conflict_markers(path, local):
        builder.texts[path] = documents.merge_document(
            path, base, local, target, builder.get_merge_result(path)
        )
        if builder.state.provisional and path.startswith(f"{ROLES}/") and local == target:
            _resolve_copier_role_collision(builder, path, target)


def _migrate_routing_rules(
    builder: PlanBuilder, base: str | None, target: str | None
) -> tuple[str | None, str | None]:
    """Convert the planned routing.toml to the current format. Return `base` and `target` in it."""
    local = builder.texts[ROUTING]
    if local is None or (target is None and local == base):
        return base, target
    from scaffold.migrations.routing_rules import convert_routing_rules

    if base is not None and documents.is_valid_document(ROUTING, local):
        builder.texts[ROUTING] = convert_routing_rules(local, base)
        if builder.texts[ROUTING] != local and documents.is_edited(ROUTING, base, local):
            builder.get_merge_result(ROUTING).discards_user_text = True
    return base and convert_routing_rules(base), target and convert_routing_rules(target)


def _redo_copier_merge(
    builder: PlanBuilder, path: str, previous: PreviousFile, target: str
) -> None:
    """Redo a merge that copier left with conflict markers. This merger yields fewer conflicts."""
    merge_result = builder.get_merge_result(path)
    base, mine = previous.base, previous.text
    input_lines = {*mine.splitlines(), *(base or "").splitlines(), *target.splitlines()}
    conflicted_lines = (builder.texts[path] or "").splitlines()
    merge_result.discards_user_text |= any(
        line not in input_lines and not is_conflict_marker(line) for line in conflicted_lines
    )
    builder.texts[path] = mine
    if base is None:  # The template has added a file at the path of one of the user's.
        _plan_addition(builder, path, target)
        return
    if path == ROUTING:
        base = _migrate_routing_rules(builder, base, target)[0] or base
    builder.texts[path] = documents.merge_document(
        path, base, builder.texts[path] or "", target, merge_result
    )


def _plan_removal(builder: PlanBuilder, path: str, base: str | None) -> None:
    local, merge_result = builder.texts[path], builder.get_merge_result(path)
    kept_note = "no longer part of the setup; kept because you edited it"
    applied_digest = builder.state.owned.get(path)
    if path in builder.state.user_owned:
        return
    if local is None:
        previous = builder.local.files_before_copier.get(path)
        if previous and (
            previous.base is None or documents.is_edited(path, previous.base, previous.text)
        ):
            builder.texts[path] = previous.text
            merge_result.add_note("copier deleted it; brought back from git because you edited it")
    elif path in builder.local.links:
        merge_result.add_note("no longer managed; kept because you made it a link")
    elif base is None:
        if applied_digest:
            merge_result.add_note(kept_note)
    elif not documents.is_edited(path, base, local):
        builder.delete_file(path)
    elif builder.target:
        merge_result.add_note(kept_note)
    elif builder.can_discard_edits(path, base, local):
        builder.delete_file(path)


def _plan_addition(builder: PlanBuilder, path: str, target: str) -> None:
    local = builder.texts[path]
    is_role = path.startswith(f"{ROLES}/")
    if is_role and not _resolve_role_collision(builder, path, target):
        return
    if local is None:
        builder.texts[path] = target
    elif path in builder.state.user_owned and builder.report_conflict_markers(path, local):
        builder.user_owned.add(path)
    elif not documents.is_edited(path, target, local):
        builder.get_merge_result(path).add_note("adopted: it matches ours")
    elif builder.request_overwrite(path, "your own file is at this path", local, target):
        is_toml = detect_format(path) is FileFormat.TOML and documents.is_valid_document(
            path, local
        )
        builder.texts[path] = (
            _apply_target_values(builder, path, local, target) if is_toml else target
        )


def _apply_target_values(builder: PlanBuilder, path: str, local: str, target: str) -> str:
    """Return `local` with the values of `target` applied, keeping the user's other keys."""
    local_table, target_table = (
        documents.parse_document(path, local),
        documents.parse_document(path, target),
    )
    old_name, new_name = (
        config.get_string(local_table, ("name",)),
        config.get_string(target_table, ("name",)),
    )
    if old_name and new_name and old_name != new_name:
        builder.notes.append(
            f"The role in {builder.layout.get_display_path(path)} was called {old_name}, "
            "and is now called "
            f"{new_name}. Change any text of yours that uses the old name."
        )
    edits = {
        key: value
        for key, value in keys.flatten_table(target_table).items()
        if keys.get_value(local_table, key) != value
    }
    return documents.apply_edits(path, local, edits)


def _resolve_copier_role_collision(builder: PlanBuilder, path: str, target: str) -> None:
    if not _resolve_role_collision(builder, path, target):
        builder.delete_file(path)


def _resolve_role_collision(builder: PlanBuilder, path: str, target: str) -> bool:
    """Remove any other role with the name in `target`. Return False if that is not allowed.

    Codex loads only one of two roles that have the same name.
    """
    unmanaged_roles = builder.local.unmanaged_roles
    name = (
        config.get_string(documents.parse_document(path, target), ("name",))
        if unmanaged_roles
        else None
    )
    for duplicate_role in (role for role in unmanaged_roles if role.name == name):
        text = builder.texts[duplicate_role.path] or ""
        display_path = builder.layout.get_display_path(duplicate_role.path)
        if duplicate_role.path != CONFIG:
            if not builder.request_overwrite(
                path, f"your {display_path} defines the role {name} too", text, target
            ):
                return False
            builder.discard_user_file(duplicate_role.path)
            continue
        table_key = ("agents", duplicate_role.name)
        declaration = f"[agents.{name}]\n"  # Its values are private.
        if not builder.request_overwrite(
            path, f"your {display_path} defines [agents.{name}] too", declaration, target
        ):
            return False
        builder.texts[CONFIG] = documents.apply_edits(CONFIG, text, {table_key: ABSENT})
        builder.get_merge_result(CONFIG).discards_user_text = True
    return True
