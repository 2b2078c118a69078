"""Describe the rules that config.toml should enforce and does not, for `status` and `doctor`."""

from collections.abc import Iterator

from scaffold.codex import config
from scaffold.codex.config_scopes import ConfigScopes
from scaffold.codex.layout import CONFIG, Layout, Level
from scaffold.formats import documents, keys
from scaffold.formats.keys import ABSENT
from scaffold.install.planning import config_conflicts, setting_groups
from scaffold.install.planning.config_conflicts import ConflictFinder
from scaffold.install.planning.setting_groups import LONG_WAITS, SPAWN_MODEL, SettingGroup
from scaffold.setup.model import Setup
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system.files import Table
from scaffold.system.values import Value

_GUARD_RULES = {SPAWN_MODEL: "default-role", LONG_WAITS: "short-waits"}
_CONSEQUENCES = {
    SPAWN_MODEL: "a spawn with no role can run on the parent's model",
    LONG_WAITS: "a waiting parent can wake every 30 seconds",
}


class EnforcementIssue(Value, frozen=True):
    cause: str
    fix: str
    is_harmful: bool = False  # The group is written, and conflicts with this machine's config.


def find_enforcement_issues(
    scopes: ConfigScopes, installed: RenderedTemplate, *, repository_only: bool = False
) -> list[EnforcementIssue]:
    """Return the issues of the `installed` setup, whose config.toml is that of `scopes`."""
    table = config.expand_multi_agent_flag(scopes.table)
    rendered_table = documents.parse_document(CONFIG, installed.files.get(CONFIG, ""))
    finder = ConflictFinder(
        scopes, installed, setting_groups.remove_groups(table, rendered_table), {}
    )
    return list(iter_issues(finder, table, repository_only=repository_only, root_only=False))


def iter_issues(
    finder: ConflictFinder, table: Table, *, repository_only: bool, root_only: bool
) -> Iterator[EnforcementIssue]:
    """Yield the issues of a config.toml with the content `table`.

    With `root_only`, a written group is not compared with the layers in subdirectories.
    """
    layout, setup = finder.scopes.layout, finder.rendered_template.setup
    find_conflicts = finder.find_shared_conflicts if repository_only else finder.find_conflicts
    groups = [
        group
        for group in _GUARD_RULES
        if group.name in setup.enforces and (group is LONG_WAITS or setup.default_role)
    ]
    unenforced_groups = [
        group
        for group in groups
        if keys.get_value(table, group.keys[0]) is ABSENT and not is_guarded(setup, group)
    ]
    if layout.level is Level.USER:
        if unenforced_groups:
            consequences = ", and ".join(_CONSEQUENCES[group] for group in unenforced_groups)
            yield EnforcementIssue(
                f"At user level only the guard enforces the rules, so {consequences}.",
                f"Run {_format_guard_command(layout, setup, unenforced_groups)}.",
            )
        return

    upgrade_command = layout.format_command("upgrade")
    for group in groups:
        guard_hint = f"Add the guard with {_format_guard_command(layout, setup, [group])}"
        name, is_rendered = group.format_key(), group.is_present_in(finder.rendered_table)
        if is_rendered and group.get_values(table) == group.get_values(finder.rendered_table):
            conflicts = find_conflicts(group, root_only=root_only)
            if conflicts := [conflict for conflict in conflicts if not conflict.role]:
                cause, fix = config_conflicts.summarize_conflicts(conflicts)
                if not fix:
                    fix = f"Run {upgrade_command} to take it out"
                elif not all(conflict.is_unreadable for conflict in conflicts):
                    fix += f", or run {upgrade_command} to take it out"
                yield EnforcementIssue(f"{name} is unsafe here, because {cause}.", f"{fix}.", True)
        if group not in unenforced_groups:
            continue
        if group.is_present_in(table):
            cause = f"{CONFIG} has your own value for a related key"
            fix = f"Set it yourself, or delete that key and run {upgrade_command}"
        elif not is_rendered:
            cause = (
                f"this release does not know {setup.roles[setup.default_role or ''].model}, and "
                "every spawn would fail in a Codex that does not list it"
            )
            fix = guard_hint
        elif conflicts := find_conflicts(group, root_only=False):
            cause, fix = config_conflicts.summarize_conflicts(conflicts)
            fix = f"{fix}, then run {upgrade_command}" if fix else guard_hint
        else:
            cause = "it was deleted, or conflicted with someone's own Codex config"
            fix = f"To write it, run {layout.format_command('sync --restore')}"
        yield EnforcementIssue(
            f"{name} is left out, because {cause}. So {_CONSEQUENCES[group]}.", f"{fix}."
        )


def is_guarded(setup: Setup, group: SettingGroup) -> bool:
    """Return True if the guard enforces the same rule as `group`."""
    return setup.guard and _GUARD_RULES[group] not in setup.disabled_rules


def _format_guard_command(layout: Layout, setup: Setup, groups: list[SettingGroup]) -> str:
    """Return the command that makes the guard enforce the rules of `groups`."""
    options = [] if setup.guard else ["--guard"]
    options += [
        f"--enable-rule {_GUARD_RULES[group]}"
        for group in groups
        if _GUARD_RULES[group] in setup.disabled_rules
    ]
    return layout.format_command(" ".join(["upgrade", *options]))
