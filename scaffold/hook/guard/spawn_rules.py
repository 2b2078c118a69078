"""Decide who may delegate, to which role, and how often."""

from scaffold.hook.events import HookEvent
from scaffold.hook.guard.context import Decision, Deny, Rewrite, RuleContext
from scaffold.hook.threads import hash_text

NESTED_SPAWN_DENIAL = (
    "Only the root agent may delegate. Do your assignment yourself, "
    "or hand the question back in your final answer."
)


def check_nesting(event: HookEvent, context: RuleContext) -> Decision:
    caller = context.policy.roles.get(event.role or "")
    return Deny(NESTED_SPAWN_DENIAL) if caller and not caller.delegates else None


def check_spawn_limit(event: HookEvent, context: RuleContext) -> Decision:
    limit, delegations = context.policy.max_spawns, context.state.delegations
    if limit is None or len(delegations) < limit or hash_delegation(event) in delegations:
        return None
    return Deny(
        f"This prompt has used its {limit} spawns and follow-ups. Wait for the running workers, "
        "and do the rest yourself. Tell the user that --max-spawns was reached. To raise it, they "
        f"can {context.format_limit_remedy('--max-spawns', limit)}."
    )


def hash_delegation(event: HookEvent) -> str:
    """Identify a spawn by its task name, so that a retry of a failed spawn is counted once."""
    task_name = event.arguments.get("task_name")
    return hash_text(f"{event.agent_id} {task_name or event.call_id}")


def assign_default_role(event: HookEvent, context: RuleContext) -> Decision:
    policy = context.policy
    if event.requested_role:
        return _assign_default_model(event, context)
    if event.arguments.get("fork_context"):  # The legacy tool rejects a role for a fork.
        return None
    if policy.default_role is None:
        names = ", ".join(policy.roles)
        choices = f", or pass one of these as agent_type: {names}" if names else ""
        return Deny(f"This setup has no default worker. Do the work yourself{choices}.")
    return Rewrite({"agent_type": policy.default_role})


def _assign_default_model(event: HookEvent, context: RuleContext) -> Decision:
    """Do for a built-in role what `agents.default_subagent_model` does in a project."""
    defaults, arguments = context.policy.spawn_defaults, event.arguments
    if not defaults or arguments.get("model") or arguments.get("fork_context"):
        return None
    if not context.inherits_parent_model(event.requested_role):
        return None
    # If the catalog lacks the parent's model, the session uses another provider's slugs.
    if not {event.model, defaults["model"]} <= context.policy.catalog.keys():
        return None
    return Rewrite({key: arguments.get(key) or value for key, value in defaults.items()})


def apply_fallback(event: HookEvent, context: RuleContext) -> Decision:
    role = context.policy.roles.get(event.requested_role)
    if role and role.fallback and not context.is_model_available(event.requested_role):
        return Rewrite({"agent_type": role.fallback})
    return None


def check_own_family(event: HookEvent, context: RuleContext) -> Decision:
    role = context.policy.roles.get(event.requested_role)
    if role is None or not role.refuse_own_family or role.family is None:
        return None
    from scaffold.codex.catalog import find_family

    if find_family(event.model, context.policy.families) != role.family:
        return None
    return Deny(
        f"You are {role.family.title()} already, so {event.requested_role} would add nothing. "
        "Do this work yourself, and ask the user for more effort if it needs that."
    )


def check_history(event: HookEvent, context: RuleContext) -> Decision:
    fork_turns = str(event.arguments.get("fork_turns") or "").strip().lower()
    if fork_turns not in ("", "none") or event.arguments.get("fork_context"):
        if context.policy.allows_history:
            return None
        option = "no fork_context" if event.has_legacy_spawn_tool else 'fork_turns="none"'
        return Deny(
            f"A worker gets no copy of this conversation. Spawn it again with {option}, and a "
            "self-contained message: the goal, the context, the scope and when it is done."
        )
    if fork_turns or event.has_legacy_spawn_tool:  # The legacy tool's default is no history.
        return None
    return Rewrite({"fork_turns": "none"})
