"""Decide whether a worker may patch files."""

from scaffold.hook.events import HookEvent
from scaffold.hook.guard.context import Decision, Deny, RuleContext
from scaffold.hook.guard.state import hash_path
from scaffold.hook.threads import hash_text


def check_read_only(event: HookEvent, context: RuleContext) -> Decision:
    role = context.policy.roles.get(event.role or "")
    if role is None or not role.read_only:
        return None
    return Deny(
        f"{event.role} is a read-only role. Change no file, with the shell either. "
        "Describe the change in your final answer."
    )


def check_file_claims(event: HookEvent, context: RuleContext) -> Decision:
    if not event.is_in_child:
        return None
    owners = {
        path_hash: worker
        for worker in context.state.list_running_workers()
        if worker.id_hash != hash_text(event.agent_id)
        for path_hash in worker.path_hashes
    }
    for path in event.list_patched_paths() if owners else ():
        if owner := owners.get(hash_path(path, event.cwd)):
            return Deny(
                f"{context.get_worker_name(owner)} is still running, and has patched {path}. "
                "Do not change that file or wait for it. Do the rest of your assignment, and "
                "describe this change in your final answer."
            )
    return None
