"""Find the install that applies to a hook event, and dispatch the event to its handler."""

import os

from scaffold.codex.layout import ANSWERS, GUARD, Layout, find_project_containing
from scaffold.hook.events import OTHER_TOOL, HookEvent
from scaffold.hook.guard import handlers
from scaffold.hook.policy import SESSION_SETUP_VARIABLE, GuardPolicy
from scaffold.hook.replies import HookReply
from scaffold.system import debug, files


def dispatch_event(
    fields: files.Table, *, is_user_level: bool, only_other_tools: bool = False
) -> HookReply:
    """Return the reply to the event in `fields`. `is_user_level` selects the user-level install.

    `only_other_tools` skips the tools that have their own hook entry, which a matcher cannot do.
    """
    event = HookEvent(fields)
    if only_other_tools and event.action != OTHER_TOOL:
        return {}
    layout = _find_layout(event.cwd, is_user_level=is_user_level)
    text = files.read_text(layout.get_absolute_path(GUARD)) if layout else None
    if layout is None or text is None:
        return {}
    debug.log_debug("read config: %s", layout.get_absolute_path(GUARD))
    policy = GuardPolicy(text, event.cwd)
    if policy.routed:
        from scaffold.hook import routed

        return routed.handle_event(event, policy, layout)
    return handlers.handle_event(event, policy, layout)


def _find_layout(cwd: str, *, is_user_level: bool) -> Layout | None:
    """Return the layout whose policy applies in `cwd`, or None if this hook must not act."""
    session_directory = os.environ.get(SESSION_SETUP_VARIABLE)
    project = find_project_containing(GUARD, cwd)
    if is_user_level:
        # A project install takes precedence even if it has no hook. It yields to a session setup.
        if not session_directory:
            project = find_project_containing(ANSWERS, cwd) or project
        if project and _is_trusted(project):
            return None
    if session_directory:
        return Layout.from_project(session_directory)
    return Layout.from_user_home() if is_user_level else project


def _is_trusted(project: Layout) -> bool:
    from scaffold.hook.cached_config import load_cached_config

    return load_cached_config(project.root).trust_level == "trusted"
