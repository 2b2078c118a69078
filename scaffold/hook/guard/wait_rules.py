"""Keep an agent from polling or interrupting its workers."""

from scaffold.hook.events import HookEvent
from scaffold.hook.guard.context import Decision, Deny, Rewrite, RuleContext
from scaffold.hook.threads import hash_text

MIN_WAIT_MS = 300_000
_ACTIVE_SECONDS = 120
_MAX_DENIED_SLEEPS = 3  # A denial returns at once, so unlimited retries would cost more than sleep.
_WAIT_INSTRUCTION = (
    "Call wait_agent with timeout_ms=600000: it returns as soon as a worker reports."
)


def lengthen_wait(event: HookEvent, context: RuleContext) -> Decision:
    timeout_ms = event.arguments.get("timeout_ms")
    if not isinstance(timeout_ms, int | float | None) or (timeout_ms or 0) >= MIN_WAIT_MS:
        return None
    # Without a log, the guard cannot see that Codex rejected the last wait as too long.
    last_call_hash, expiry_time = context.state.lengthened_wait
    is_retry = event.time < expiry_time and last_call_hash != hash_text(event.call_id)
    if is_retry and event.log_path is None:
        return None
    minimum_ms, default_ms, maximum_ms = context.get_wait_timeouts()
    effective_ms = default_ms if timeout_ms is None else max(timeout_ms, minimum_ms)
    target_ms = min(MIN_WAIT_MS, maximum_ms)
    return Rewrite({"timeout_ms": target_ms}) if effective_ms < target_ms else None


def check_sleep(event: HookEvent, context: RuleContext) -> Decision:
    state = context.state
    if event.is_in_child or not state.list_running_workers():
        return None
    is_duplicate = hash_text(event.call_id) in state.denied_sleeps
    if len(state.denied_sleeps) >= _MAX_DENIED_SLEEPS and not is_duplicate:
        return None
    return Deny(f"A worker is running, so do not sleep. {_WAIT_INSTRUCTION}")


def check_interrupt(event: HookEvent, context: RuleContext) -> Decision:
    worker = context.state.find_worker(event.target)
    if worker is None or not worker.is_running or context.is_over_budget:
        return None
    idle_seconds = max(event.time - worker.active_time, 0)
    has_new_prompt = worker.prompt_number != context.state.prompt_number
    is_second_call = worker.denied_interrupt not in ("", hash_text(event.call_id))
    if idle_seconds > _ACTIVE_SECONDS or has_new_prompt or is_second_call:
        return None
    return Deny(
        f"{context.get_worker_name(worker)} last acted {idle_seconds:.0f} s ago, and is still "
        f"working. {_WAIT_INSTRUCTION} If it must stop anyway, repeat this call."
    )
