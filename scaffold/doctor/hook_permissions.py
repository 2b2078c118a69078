"""Check that hooks are enabled, and that the user has approved the managed ones."""

import os
from collections import defaultdict
from collections.abc import Iterator

from scaffold.codex.effective_config import get_system_directory
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.finding import Finding, FindingCode
from scaffold.doctor.probe import ProbeResult
from scaffold.doctor.responses import LoadedHook
from scaffold.formats.hooks import HookEntry, HookIdentity
from scaffold.system import files, paths

_APPROVED_STATUSES = ("trusted", "managed")
_SKIP_REASONS = {
    FindingCode.HOOK_UNAPPROVED: "not approved",
    FindingCode.HOOK_CHANGED: "changed since you approved them",
    FindingCode.HOOK_DISABLED: "disabled, or not loaded",
}


def find_disabled_feature(context: CheckContext) -> Finding | None:
    if context.probe_result and (setting := _find_blocking_requirement(context.probe_result)):
        file = os.path.join(get_system_directory(), "requirements.toml")
        cause = (
            f"Your administrator's requirements set `{setting}`, so Codex runs none of our hooks."
        )
        fix = "Ask your administrator to allow them. Approving them with /hooks has no effect."
        return Finding(FindingCode.HOOK_DISABLED, file, cause, fix)
    settings = (
        context.trusted_probe_result.config
        if context.trusted_probe_result
        else context.config.get_table(())
    )
    if files.get_subtable(settings, "features").get("hooks") is not False:
        return None
    file = context.find_setting_source(("features", "hooks"))
    fix = "Delete `hooks = false` under [features]."
    return Finding(FindingCode.HOOK_DISABLED, file, "Hooks are disabled.", fix)


def _find_blocking_requirement(probe_result: ProbeResult) -> str | None:
    requirements = probe_result.requirements
    if (requirements.feature_requirements or {}).get("hooks") is False:
        return "features.hooks = false"
    return "allow_managed_hooks_only = true" if requirements.allow_managed_hooks_only else None


def check_approval(
    probe_result: ProbeResult,
    display_path: str,
    location: str,
    managed_entries: dict[HookIdentity, HookEntry],
    labels: dict[HookIdentity, str],
) -> Iterator[Finding]:
    loaded_hooks = {
        (hook.event_name.lower(), hook.command, hook.matcher or ""): hook
        for hook in probe_result.hooks
        if paths.is_same_file(hook.source_path, location)
    }
    skipped_events: dict[FindingCode, list[str]] = defaultdict(list)
    for identity, entry in managed_entries.items():
        key = (identity.event.lower(), entry.command)
        # Codex drops the matcher of an event that supports none.
        hook = loaded_hooks.get((*key, entry.matcher)) or loaded_hooks.get((*key, ""))
        if code := _get_skip_code(hook):
            skipped_events[code].append(labels[identity])
    for code, events in skipped_events.items():
        cause = f"Codex skips our hooks for {', '.join(events)}: they are {_SKIP_REASONS[code]}."
        yield Finding(code, display_path, cause, "Start `codex` here, and review them with /hooks.")


def _get_skip_code(hook: LoadedHook | None) -> FindingCode | None:
    if hook is None or not hook.enabled:
        return FindingCode.HOOK_DISABLED
    if hook.trust_status == "modified":
        return FindingCode.HOOK_CHANGED
    return None if hook.trust_status in _APPROVED_STATUSES else FindingCode.HOOK_UNAPPROVED
