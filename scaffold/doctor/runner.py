"""Run every check on one install."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from scaffold.codex import versions
from scaffold.codex.layout import ANSWERS, Layout, Level
from scaffold.doctor import (
    drift,
    hooks,
    instructions,
    models,
    probe,
    prompt_size,
    repository,
    roles,
    settings,
    skills,
    startup,
)
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.config_layers import ScopeLoader
from scaffold.doctor.finding import Finding, FindingCode, Severity, create_note
from scaffold.install.report import notices
from scaffold.install.state import install_state
from scaffold.setup import installed
from scaffold.setup.state_format import UnmergedFileError
from scaffold.system import executables
from scaffold.system.errors import Exit, FileSystemError, ParseError

_CHECKS = (
    repository.check_repository,
    settings.check_hook_and_worker_settings,
    instructions.check_instructions,
    skills.check_skills,
    roles.check_roles,
    models.check_models,
    hooks.check_hooks,
)
_CHECKS_REQUIRING_TRUST = ["the content of Codex's prompt", "hook approval"]
_CHECKS_REQUIRING_CODEX = [
    "settings that only Codex can validate",
    "your live model catalog",
    *_CHECKS_REQUIRING_TRUST,
]


class CheckOptions(NamedTuple):
    files_only: bool  # If True, only the commit and the working tree affect the result.
    is_strict: bool  # If True, notes fail too, and models and efforts must equal the answers.
    timeout: float  # In seconds, for each Codex process.


class DoctorReport(NamedTuple):
    layout: Layout
    findings: list[Finding]  # Errors first.
    variant: str | None = None
    codex_version: str | None = None  # None unless the probe succeeded.
    skipped: list[str] = []
    prompt_bytes: dict[str, int] = {}
    in_effect: str | None = None  # Names the install that Codex uses, if there are two.
    is_strict: bool = False

    @property
    def problem_count(self) -> int:
        return sum(
            self.is_strict or finding.severity is Severity.ERROR for finding in self.findings
        )

    @property
    def exit_code(self) -> Exit:
        return Exit.NEEDS_ATTENTION if self.problem_count else Exit.OK


def run_checks(layout: Layout, directory: str, options: CheckOptions) -> DoctorReport:
    """Run every check on the install at `layout`, with `directory` as Codex's working directory."""
    answers_path = ANSWERS if layout.level is Level.PROJECT else layout.get_absolute_path(ANSWERS)
    try:
        rendered_template = installed.read_installed_template(layout)
    except UnmergedFileError:
        cause, fix = "It contains git conflict markers.", f"Run {layout.format_command('sync')}."
        return DoctorReport(layout, [Finding(FindingCode.SYNC_NEEDED, answers_path, cause, fix)])
    if rendered_template is None and install_state.is_answers_file_missing(layout):
        cause, fix = (
            "It is missing from the setup.",
            install_state.format_missing_answers_hint(layout),
        )
        return DoctorReport(layout, [Finding(FindingCode.RECORD_DAMAGED, answers_path, cause, fix)])
    if rendered_template is None:
        cause, fix = "orchestrator is not installed here.", f"Run {layout.format_command('init')}."
        return DoctorReport(layout, [Finding(FindingCode.NOT_INSTALLED, answers_path, cause, fix)])

    scope_loader = ScopeLoader(layout, directory, files_only=options.files_only)
    context = CheckContext(layout, rendered_template, scope_loader, options.files_only)
    codex = None if options.files_only else executables.find_executable("codex")
    # Search the directory tree concurrently with the probe.
    with ThreadPoolExecutor(1) as pool:
        subdirectories_future = pool.submit(attrgetter("subdirectories"), context)
        probe_result, findings = _probe_default_scope(codex, scope_loader, options.timeout)
    subdirectories_future.result()
    context = replace(context, probe_result=probe_result)

    home_findings = list(settings.check_codex_home(context))
    if home_findings and not context.is_project:  # Codex loads none of the install's files.
        return DoctorReport(layout, home_findings, rendered_template.setup.variant)
    findings += home_findings
    if not findings and not context.trusted_probe_result:
        findings += scope_loader.find_unknown_keys(scope_loader.default_scope)
    # Trust and other scopes are irrelevant while a file prevents Codex from starting here.
    if not any(finding.code is FindingCode.CONFIG_INVALID for finding in findings):
        findings += settings.check_trust(context)
        # In another home directory, Codex has other profiles.
        scope_codex = None if home_findings else codex
        findings += startup.check_other_scopes(context, scope_codex, options.timeout)
    for check in (*_CHECKS, *([drift.check_drift] if options.is_strict else [])):
        findings += check(context)
    findings += list(settings.check_setting_groups(context, findings))
    findings = list(dict.fromkeys(findings))
    if codex and probe_result:
        findings += list(_check_version(codex, probe_result.version, findings))
    return DoctorReport(
        layout=layout,
        findings=sorted(findings, key=lambda finding: finding.severity is not Severity.ERROR),
        variant=rendered_template.setup.variant,
        codex_version=probe_result.version if probe_result else None,
        skipped=_list_skipped_checks(context, has_codex=codex is not None),
        prompt_bytes=prompt_size.measure_prompt_bytes(context),
        in_effect=None if options.files_only else _describe_level_in_effect(context),
        is_strict=options.is_strict,
    )


def _probe_default_scope(
    codex: str | None, scope_loader: ScopeLoader, timeout: float
) -> tuple[probe.ProbeResult | None, list[Finding]]:
    """Return what Codex loaded, or else the findings that explain why it did not answer."""
    scope = scope_loader.default_scope
    findings = list(scope_loader.find_static_errors(scope))
    if findings or codex is None:
        return None, findings
    try:
        return probe.probe_codex(codex, scope.directory, timeout), []
    except probe.ProbeError as error:
        finding = error.finding
    if finding.code is FindingCode.CODEX_UNREADABLE:
        with suppress(probe.ProbeError):  # The first failure is reported.
            finding = startup.find_invalid_layer(codex, scope_loader, timeout) or finding
    return None, [finding]


def _describe_level_in_effect(context: CheckContext) -> str | None:
    with suppress(FileSystemError, ParseError):  # A finding names the unreadable config.
        return next(notices.describe_level_precedence(context.layout), None)
    return None


def _check_version(codex: str, version: str, findings: list[Finding]) -> Iterator[Finding]:
    tested_range = (
        f"orchestrator is tested with {versions.MIN_VERSION} to {versions.MAX_TESTED_VERSION}"
    )
    cause = f"Your Codex is {version}, and {tested_range}."
    if versions.is_too_old(version):
        yield create_note(FindingCode.CODEX_OLD, codex, cause, "Run `codex update`.")
    # Without errors, a newer Codex requires no action.
    has_errors = any(finding.severity is Severity.ERROR for finding in findings)
    if versions.is_newer_than_tested(version) and has_errors:
        fix = (
            "If a fix above does not help, update orchestrator, "
            f"or use Codex {versions.MAX_TESTED_VERSION}."
        )
        yield create_note(FindingCode.CODEX_UNTESTED, codex, cause, fix)


def _list_skipped_checks(context: CheckContext, *, has_codex: bool) -> list[str]:
    if context.files_only or context.trusted_probe_result:
        return []
    if context.probe_result:
        return [f"{check} (the project is not trusted)" for check in _CHECKS_REQUIRING_TRUST]
    reason = "Codex did not answer" if has_codex else "Codex is not on PATH"
    return [f"{check} ({reason})" for check in _CHECKS_REQUIRING_CODEX]
