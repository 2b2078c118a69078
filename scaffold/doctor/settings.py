"""Check Codex's home directory, its trust, and the settings files of the setup."""

from collections.abc import Callable, Iterator

from scaffold.codex.layout import CONFIG, GUARD, ROUTING, WORKERS, Layout, Level, get_codex_home
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.finding import Finding, FindingCode, Severity, create_note
from scaffold.formats import documents
from scaffold.hook.policy import GuardPolicy
from scaffold.hook.routing.settings import OutdatedSettingsError, RoutingSettings
from scaffold.install.planning import config_enforcement, setting_groups
from scaffold.system import debug, files, paths
from scaffold.system.errors import ConfigError, FileSystemError, ParseError
from scaffold.workers import tiers

_CONFLICT_CODES = (FindingCode.CONFIG_INVALID, FindingCode.SPAWN_MODEL_MISSING)


def check_codex_home(context: CheckContext) -> Iterator[Finding]:
    """Report a `codex` launcher that selects another home directory than this process has."""
    own_home, probe_result = get_codex_home(), context.probe_result
    if probe_result and not paths.is_same_file(probe_result.codex_home, own_home):
        cause = (
            f"Your `codex` command uses this directory as CODEX_HOME, and orchestrator uses "
            f"{own_home}. So Codex reads no setup, config or trust from there."
        )
        fix = f"Set CODEX_HOME to {probe_result.codex_home} when you run orchestrator."
        severity = Severity.NOTE if context.is_project else Severity.ERROR
        yield Finding(FindingCode.CODEX_HOME_DIFFERS, probe_result.codex_home, cause, fix, severity)


def check_trust(context: CheckContext) -> Iterator[Finding]:
    if context.files_only or not context.is_project or context.trusted_probe_result:
        return
    home = context.probe_result.codex_home if context.probe_result else get_codex_home()
    file = Layout(Level.USER, home).get_absolute_path(CONFIG)
    trust_level = context.trust_level if paths.is_same_file(home, get_codex_home()) else None
    if trust_level == "untrusted":
        cause = "This project is marked untrusted, so Codex ignores even its AGENTS.md."
        fix = f'Set trust_level = "trusted" for this project in {file}.'
        yield Finding(FindingCode.UNTRUSTED, file, cause, fix)
    elif context.probe_result or trust_level != "trusted":
        cause = "Codex does not trust this project, so it ignores its roles, settings and hooks."
        fix = "Start `codex` here and choose to trust the directory."
        severity = Severity.ERROR if context.installed.setup.roles else Severity.NOTE
        yield Finding(FindingCode.UNTRUSTED, file, cause, fix, severity)


def check_setting_groups(context: CheckContext, findings: list[Finding]) -> Iterator[Finding]:
    """Report the managed settings that are missing or unsafe, unless `findings` has the cause."""
    if not documents.is_valid_document(CONFIG, context.read_text(CONFIG)):
        return
    display_path = context.format_path(CONFIG)
    deleted_effects = dict(_iter_deleted_groups(context))
    for name, effect in deleted_effects.items():
        cause = f"{name} is missing, so this no longer applies: {effect}"
        fix = f"If you did not mean that, run {context.layout.format_command('sync --restore')}."
        yield create_note(FindingCode.SETTING_DELETED, display_path, cause, fix)

    is_conflict_reported = any(finding.code in _CONFLICT_CODES for finding in findings)
    for issue in config_enforcement.find_enforcement_issues(
        context.scope_loader.scopes, context.installed, repository_only=context.files_only
    ):
        if issue.is_harmful and not is_conflict_reported:
            yield create_note(FindingCode.SETTING_CONFLICTS, display_path, issue.cause, issue.fix)
        elif not issue.is_harmful and not issue.cause.startswith(tuple(deleted_effects)):
            yield create_note(FindingCode.NOT_ENFORCED, display_path, issue.cause, issue.fix)


def _iter_deleted_groups(context: CheckContext) -> Iterator[tuple[str, str]]:
    """Yield the name and the effect of each group that was written and that the user deleted."""
    shared_states = context.installed_state.state.shared if context.installed_state else {}
    if CONFIG not in shared_states or not context.is_project:
        return
    base_config = documents.parse_document(CONFIG, shared_states[CONFIG].base)
    for group in setting_groups.SETTING_GROUPS:
        is_deleted = group.is_present_in(base_config) and not group.is_present_in(
            context.read_toml(CONFIG)
        )
        if is_deleted and (effect := setting_groups.describe_effect(group, base_config)):
            yield group.format_key(), effect


def check_hook_and_worker_settings(context: CheckContext) -> Iterator[Finding]:
    parsers: dict[str, Callable[[str], object]] = {
        GUARD: _parse_policy,
        ROUTING: RoutingSettings,
        WORKERS: tiers.parse_tiers,
    }
    for path, parse in parsers.items():
        if path not in context.installed.files:
            continue
        display_path = context.format_path(path)
        debug.log_debug("read config: %s", context.layout.get_absolute_path(path))
        try:
            text = files.read_text(context.layout.get_absolute_path(path))
            if text is None:
                yield Finding(
                    FindingCode.SETTINGS_INVALID,
                    display_path,
                    "It is missing.",
                    context.restore_hint,
                )
            else:
                parse(text)
        except OutdatedSettingsError as error:
            fix = f"Run {context.layout.format_command('upgrade')}."
            yield Finding(FindingCode.SETTINGS_INVALID, display_path, str(error), fix)
        except (ConfigError, FileSystemError, ParseError) as error:
            fix = (
                f"Edit it, or delete it and run {context.layout.format_command('sync --restore')}."
            )
            yield Finding(FindingCode.SETTINGS_INVALID, display_path, str(error), fix)


def _parse_policy(text: str) -> GuardPolicy:
    """Parse `text` as the guard policy.

    Replace the hook's message for an invalid structure, which tells the user to run `doctor`.
    """
    files.parse_json(text, GUARD)
    try:
        return GuardPolicy(text)
    except ConfigError:
        raise ConfigError(
            "A key is missing or has the wrong type, so the hook allows every spawn."
        ) from None
