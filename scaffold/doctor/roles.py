"""Check that Codex can spawn each of the setup's roles."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from scaffold.codex import config, roles, versions
from scaffold.codex.layout import (
    AGENTS,
    CONFIG,
    GUARD,
    Layout,
    get_role_path,
    is_user_config_directory,
)
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.finding import Finding, FindingCode, Severity, create_note
from scaffold.install.report.effective_setup import EffectiveAgent, ModelOrigin
from scaffold.system import files, git, paths
from scaffold.system.errors import FileSystemError, ParseError, format_suggestion

_REQUIRED_KEYS = ("name", "description", "developer_instructions")
_FALLBACK_KEYS = {config.MODEL: config.SPAWN_MODEL, config.EFFORT: config.SPAWN_EFFORT}

# The keys that Codex accepts in a role but ignores, with what the role gets from its parent.
_IGNORED_KEYS = {
    "model_provider": "provider",
    "sandbox_mode": "sandbox",
    "service_tier": "service tier",
}


class _RoleDefinition(NamedTuple):
    role: str
    location: str


def check_roles(context: CheckContext) -> Iterator[Finding]:
    definitions = list(_iter_role_definitions(context))
    for agent in context.effective_setup.roles:
        locations = [location for role, location in definitions if role == agent.name]
        yield from _check_role(context, agent, locations)
    for definition in definitions:
        yield from _check_ignored_keys(context, definition)
    yield from _check_spawn_tool(context)


def _iter_role_definitions(context: CheckContext) -> Iterator[_RoleDefinition]:
    """Yield the install's role definitions, and those that may take precedence over them."""
    # The repository check reports a subdirectory with its own install.
    if context.is_project:
        nested_layouts = map(Layout.from_project, context.subdirectories)
        other_layouts = [layout for layout in nested_layouts if not layout.is_installed()]
    else:
        project = git.find_root(context.directory) or context.directory
        is_loaded = context.trust_level == "trusted" and not is_user_config_directory(project)
        other_layouts = [Layout.from_project(project)] if is_loaded else []
    for layout in (context.layout, *other_layouts):
        for role in roles.read_role_files(layout):
            yield _RoleDefinition(role.name, layout.get_absolute_path(role.path))


def _check_role(
    context: CheckContext, agent: EffectiveAgent, locations: list[str]
) -> Iterator[Finding]:
    """Check the role of `agent`. `locations` lists the files that define a role of that name."""
    role, path = agent.name, get_role_path(agent.name)
    is_added = context.installed.setup.roles[role].added
    if not os.path.lexists(context.layout.get_absolute_path(path)):
        is_from_this_install = agent.origin is ModelOrigin(context.layout.level.value)
        if is_from_this_install and agent.file and agent.file != CONFIG:
            # Codex uses the file's `name` key, so the file may be moved.
            path = agent.file
        else:
            if not is_from_this_install and not (is_added and agent.file):
                yield from _check_deleted_role(context, role, is_added=is_added)
            return

    display_path, location = context.format_path(path), context.layout.get_absolute_path(path)
    if os.path.islink(location):
        cause = "It is a symlink. Codex lists such a role, but cannot spawn it."
        yield Finding(
            FindingCode.ROLE_SYMLINKED,
            display_path,
            cause,
            "Replace the link with a copy of the file.",
        )
        return
    if reason := _find_rejection_reason(context, role, location):
        restore_command = context.layout.format_command("sync --restore")
        fix = "Edit it." if is_added else f"Edit it, or delete it and run {restore_command}."
        yield Finding(
            FindingCode.ROLE_MALFORMED, display_path, f"Codex drops {role}: {reason}", fix
        )
        return

    if not is_added:
        yield from _check_inherited_settings(context, role, path)
    duplicate_paths = [other for other in locations if other != location]
    if _is_declared_elsewhere(context, role, location):
        duplicate_paths.append(context.layout.get_absolute_path(CONFIG))
    for duplicate_path in duplicate_paths:
        yield _create_shadowed_finding(context, role, display_path, duplicate_path)
    role_descriptions = (
        context.trusted_probe_result.role_descriptions if context.trusted_probe_result else None
    )
    if (
        not duplicate_paths
        and role_descriptions is not None
        and f"\n{role}: " not in role_descriptions
    ):
        fix = "Start `codex` here, and read its warnings."
        yield Finding(
            FindingCode.ROLE_MALFORMED, display_path, f"Codex does not offer {role}.", fix
        )


def _check_deleted_role(context: CheckContext, role: str, *, is_added: bool) -> Iterator[Finding]:
    """Report the deleted `role` if a file still routes work to it."""
    referencing_paths = [
        path for path in (*context.skill_paths, AGENTS, GUARD) if role in context.read_text(path)
    ]
    if referencing_paths:
        cause = f"It is deleted, but {context.format_path(referencing_paths[0])} routes to {role}."
        drop_command = context.layout.format_command(f"upgrade --drop-role {role}")
        fix = f"Restore the file, or run {drop_command}." if is_added else context.restore_hint
        yield Finding(
            FindingCode.ROLE_MISSING, context.format_path(get_role_path(role)), cause, fix
        )


def _find_rejection_reason(context: CheckContext, role: str, location: str) -> str | None:
    try:
        table = files.read_toml(location)
    except (FileSystemError, ParseError) as error:
        return str(error)
    for key in _REQUIRED_KEYS:
        if not (config.get_string(table, (key,)) or "").strip():
            return f"it has no `{key}`."
    if table["name"].strip() != role:
        return f"the file now names {table['name']}, which nothing routes to."
    # This Codex may accept keys that the tested versions reject.
    if probe_result := context.trusted_probe_result:
        role_warnings = (text for text in probe_result.config_warnings if location in text)
        return next((text.rpartition(f"{location}: ")[2] + "." for text in role_warnings), None)
    valid_keys = versions.read_role_keys()
    if unknown_keys := [key for key in table if key not in valid_keys]:
        return (
            "it has the unknown key "
            f"`{unknown_keys[0]}`.{format_suggestion(unknown_keys[0], valid_keys)}"
        )
    return None


def _check_inherited_settings(context: CheckContext, role: str, path: str) -> Iterator[Finding]:
    template_role = files.parse_toml(context.installed.files.get(get_role_path(role), ""), path)
    for key, default_key in _FALLBACK_KEYS.items():
        expected, inherited = (
            config.get_string(template_role, key),
            context.config.get_string(default_key),
        )
        if (
            expected
            and expected != inherited
            and not config.get_string(context.read_toml(path), key)
        ):
            source = inherited or "the parent's"
            cause = f"It has no `{key[0]}`, so {role} gets {source}."
            fix = f'If you did not mean that, add {key[0]} = "{expected}".'
            yield create_note(FindingCode.ROLE_INHERITS, context.format_path(path), cause, fix)


def _check_ignored_keys(context: CheckContext, definition: _RoleDefinition) -> Iterator[Finding]:
    role, location = definition
    table = files.read_toml(location)  # Only a file that parses defines a role.
    for key in filter(table.__contains__, _IGNORED_KEYS):
        cause = (
            f"Codex ignores `{key}` in a role, so {role} uses its parent's {_IGNORED_KEYS[key]}."
        )
        fix = "Delete that key. To change the setting, start a separate Codex session with it."
        # The setup would send work to another provider than the user chose for it.
        is_misrouted = key == "model_provider" and role in context.installed.setup.roles
        yield Finding(
            FindingCode.ROLE_KEY_IGNORED,
            context.scope_loader.format_location(location),
            cause,
            fix,
            Severity.ERROR if is_misrouted else Severity.NOTE,
        )


def _is_declared_elsewhere(context: CheckContext, role: str, location: str) -> bool:
    """Return True if config.toml has an [agents.NAME] table for `role` that names another file."""
    declaration = files.get_subtable(context.read_toml(CONFIG), "agents").get(role)
    if not isinstance(declaration, dict):
        return False
    config_directory = os.path.dirname(context.layout.get_absolute_path(CONFIG))
    source = config.get_string(declaration, ("config_file",)) or ""
    return not paths.is_same_file(os.path.join(config_directory, source), location)


def _create_shadowed_finding(
    context: CheckContext, role: str, display_path: str, duplicate_path: str
) -> Finding:
    root = context.layout.root
    if not paths.is_inside(duplicate_path, root):
        cause = f"In this project, it replaces {role} of your user-level setup."
        return create_note(
            FindingCode.ROLE_SHADOWED,
            duplicate_path,
            cause,
            "If you did not mean that, rename the role.",
        )
    cause = f"It defines {role}, as {display_path} does. Codex loads only one of the two."
    file = paths.make_relative(duplicate_path, root) if context.is_project else duplicate_path
    return Finding(FindingCode.ROLE_SHADOWED, file, cause, "Rename or delete one.")


def _check_spawn_tool(context: CheckContext) -> Iterator[Finding]:
    probe_result, setup = context.trusted_probe_result, context.installed.setup
    if not setup.roles or (probe_result and probe_result.role_descriptions is not None):
        return
    settings = probe_result.config if probe_result else context.config.get_table(())
    if files.get_subtable(settings, "agents").get("enabled") is False:
        file = context.find_setting_source(("agents", "enabled"))
        cause = "Agents are disabled, so Codex offers no `spawn_agent`."
        yield Finding(
            FindingCode.SPAWN_UNAVAILABLE, file, cause, "Delete `enabled` under [agents]."
        )
    # Older versions may list no tools.
    elif probe_result and not versions.is_too_old(probe_result.version):
        cause = (
            f"With {probe_result.model} as the parent, "
            "Codex does not show the `spawn_agent` that the "
            "setup is written for. It may offer older spawn tools."
        )
        fix = f"Use a parent that `orchestrator variants {setup.short_name}` shows."
        yield create_note(
            FindingCode.SPAWN_UNCONFIRMED, context.find_setting_source(config.MODEL), cause, fix
        )
