"""Report what a plan changes in Codex's settings, and what it leaves unenforced."""

from scaffold.codex import catalog, config
from scaffold.codex.layout import CONFIG, Layout, Level
from scaffold.formats import documents
from scaffold.install.planning import config_enforcement, setting_groups
from scaffold.install.planning.config_conflicts import ConflictFinder
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.planning.setting_groups import LONG_WAITS, PARENT, SPAWN_MODEL
from scaffold.install.state.state_file import SharedFileState
from scaffold.setup.model import Setup
from scaffold.system.files import Table


def report_settings(
    builder: PlanBuilder, finder: ConflictFinder, previous_state: SharedFileState, target_text: str
) -> None:
    """Add the effects and notes for the planned config.toml. `target_text` is its managed part."""
    base, target, planned = (
        config.expand_multi_agent_flag(documents.parse_document(CONFIG, text or ""))
        for text in (previous_state.base, target_text, builder.texts[CONFIG])
    )
    command_spec, setup = builder.request.command_spec, finder.rendered_template.setup
    for group in (SPAWN_MODEL, LONG_WAITS):
        if group.is_present_in(target) and not group.is_present_in(base):
            builder.effects += filter(None, [setting_groups.describe_effect(group, target)])
    if SPAWN_MODEL.is_present_in(target) and not SPAWN_MODEL.is_present_in(base):
        _report_overridden_spawn_model(builder, target)
    if builder.layout.level is Level.USER:
        _report_user_level_removal(builder, setup, base, planned)
    if not command_spec.is_read_only:
        _report_replaced_roles(builder, setup)
        if not PARENT.is_present_in(finder.rendered_table):
            _report_removed_pin(builder, setup, base, previous_state)
    if command_spec.is_read_only or command_spec.reinfers_answers or target != base:
        issues = config_enforcement.iter_issues(
            finder, planned, repository_only=False, root_only=True
        )
        builder.notes += [f"{issue.cause} {issue.fix}" for issue in issues]


def _report_overridden_spawn_model(builder: PlanBuilder, target: Table) -> None:
    root_config = builder.local.config_scopes.load_root_scope().config
    model = root_config.get_string(config.SPAWN_MODEL) if root_config else None
    if model not in (None, config.get_string(target, config.SPAWN_MODEL)):
        builder.notes.append(
            f"Your own model for a spawn with no role, {model}, is overridden here."
        )


def _report_user_level_removal(
    builder: PlanBuilder, setup: Setup, base: Table, planned: Table
) -> None:
    groups = [
        group
        for group in (SPAWN_MODEL, LONG_WAITS)
        if group.is_present_in(base)
        and group.get_values(planned) != group.get_values(builder.local.config_scopes.table)
    ]
    if groups:
        names = " and ".join(group.format_key() for group in groups)
        is_guarded = all(config_enforcement.is_guarded(setup, group) for group in groups)
        builder.notes.append(
            f"{'This takes' if builder.request.writes else 'An upgrade takes'} {names} out of "
            "config.toml, with their related keys: at user level they can stop Codex from starting "
            "or spawning in a project or a profile."
            + (" The guard enforces the same rules." if is_guarded else "")
        )


def _report_replaced_roles(builder: PlanBuilder, setup: Setup) -> None:
    """Add a note for each user-level role that a new role of the project hides."""
    previous_names = builder.installed.base.setup.roles if builder.installed.base else {}
    names = {role.name for role in builder.local.personal_roles} & setup.roles.keys()
    if names and not Layout.from_user_home().is_installed():
        builder.notes += [
            f"In this project, its role {name} replaces your own. Rename yours to use both."
            for name in sorted(names - previous_names.keys())
        ]


def _report_removed_pin(
    builder: PlanBuilder, setup: Setup, base: Table, previous_state: SharedFileState
) -> None:
    pinned_model = config.get_string(base, config.MODEL)
    is_pin_managed = (
        pinned_model == config.get_string(builder.local.config_scopes.table, config.MODEL)
        and "model" not in previous_state.user_owned
    )
    if pinned_model and is_pin_managed:
        family = catalog.find_family(pinned_model, setup.families)
        pin_command = builder.layout.format_command(f"upgrade --parent {family}")
        advice = f" To pin it again, run {pin_command}." if family in setup.parent_choices else ""
        builder.notes.append(f"No parent is named, so {pinned_model} is no longer pinned.{advice}")
