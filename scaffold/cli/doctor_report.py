"""Format the `doctor` report as text, or serialize it for JSON."""

from click import style

from scaffold.codex.layout import Level
from scaffold.doctor.finding import Finding, Severity
from scaffold.doctor.runner import DoctorReport

_COLORS = {Severity.ERROR: "red", Severity.NOTE: "yellow"}


def serialize_report(report: DoctorReport) -> dict[str, object]:
    return {
        "exit_code": report.exit_code,
        "dir": report.layout.root,
        "level": report.layout.level,
        "variant": report.variant,
        "asked_codex": report.codex_version is not None,
        "codex_version": report.codex_version,
        "in_effect": report.in_effect,
        "findings": [finding._asdict() for finding in report.findings],
        "skipped": report.skipped,
        "prompt_bytes": report.prompt_bytes,
    }


def format_report(report: DoctorReport) -> str:
    lines = [
        *map(_format_finding, report.findings),
        *(f"skipped: {check}" for check in report.skipped),
        *filter(None, [report.in_effect]),
        style(_format_summary(report), bold=True),
    ]
    return "\n".join(lines)


def _format_finding(finding: Finding) -> str:
    label = style(f"{finding.severity} [{finding.code}]", fg=_COLORS[finding.severity])
    return f"{label} {finding.file}\n  {finding.cause}\n  Fix: {finding.fix}"


def _format_summary(report: DoctorReport) -> str:
    if problem_count := report.problem_count:
        return f"{problem_count} {'problem' if problem_count == 1 else 'problems'} to fix."
    size = f"The setup adds {report.prompt_bytes['total']:,} bytes to every prompt."
    if report.codex_version is None:
        return f"The files are in order. {size}"
    source = f" from {report.layout.root}" if report.layout.level is Level.USER else ""
    return f"Codex loads {report.variant}{source}. {size}"
