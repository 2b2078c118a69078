"""Check that Codex runs the hooks that a session's answers need.

A session cannot add a hook: Codex skips one that the user has not approved, and says nothing.
"""

from scaffold.codex.layout import HOOKS
from scaffold.formats import hooks
from scaffold.install import hook_approval, locations
from scaffold.session.session_setup import SessionSetup
from scaffold.system.errors import UsageError


def check_guard_available(session: SessionSetup, *, bypasses_approval: bool = False) -> str | None:
    """Raise UsageError if this run asks for a limit or a variant that no running hook enforces.

    Return a warning if the guard is only inherited from the installed answers, and does not run.
    """
    rendered, layout = session.rendered, session.layout
    if rendered is None or not rendered.setup.guard:
        return None
    requested = session.overrides.get_requested_answers()
    options = [
        f"--{question.replace('_', '-')} {requested[question]}"
        for question in ("session_budget", "max_spawns")
        if requested.get(question)
    ]
    options += ["--guard"] if requested.get("guard") else []
    if rendered.setup.routed and "variant" in requested:
        options.append(f"--variant {rendered.setup.short_name}")
    arguments = " ".join(options) or "--guard"
    hooks_text = (locations.read_file(layout, HOOKS) if layout else None) or "{}"
    expected_entries = hooks.parse_entries(rendered.files[HOOKS])
    reason: str | None
    if layout is None:
        reason = f"Install the hooks with `orchestrator init {arguments}`."
    elif not expected_entries.keys() <= hooks.parse_entries(hooks_text, expected_entries).keys():
        command = layout.format_command(f"upgrade {arguments.replace('--variant', '--to')}")
        reason = f"Install the hooks with {command}, and approve them in Codex."
    else:
        reason = hook_approval.find_inactive_hooks_reason(
            layout, hooks_text, session.effective_config, bypasses_approval=bypasses_approval
        )
    if reason and options:
        raise UsageError(f"{options[0]} needs Codex hooks, which one session cannot add. {reason}")
    return reason and f"The guard's limits do not apply. {reason}"
