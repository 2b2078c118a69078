"""Word the remedy for each line of the scorecard, to fit the installed setup.

A remedy's first sentence explains it. The rest, if any, is the action to take.
"""

from typing import TYPE_CHECKING

from scaffold.usage.collect import ThreadCollection
from scaffold.usage.installs import InstallCache
from scaffold.usage.threads import PollKind, UsageThread

if TYPE_CHECKING:
    from scaffold.setup.model import Setup

_ALLOWED = "The installed setup allows this."
_FAST_TIER_REMEDY = (
    "Children inherit the parent's speed tier. Before you delegate, switch Fast off with /fast, "
    "or remove `service_tier` from config.toml."
)
_EFFECTS_BY_RULE = {
    "history": "denies a spawn that asks for the parent's history",
    "default-role": "gives such a spawn a role",
    "nesting": "denies a spawn by a worker",
    "short-waits": "lengthens each wait to 5 minutes",
    "sleep": "denies a sleep while a worker runs",
    "interrupt": "denies the first interrupt of an active worker",
    "verify": "sends such a worker back to run the --verify commands",
    "max-spawns": "limits the spawns for one prompt",
}
_RULES_BY_LINE = {
    "spawns": "max-spawns",
    "forked": "history",
    "no_role": "default-role",
    "nested": "nesting",
    "interrupts": "interrupt",
    "unverified": "verify",
}


def format_remedy(line: str, threads: list[UsageThread], collection: ThreadCollection) -> str:
    """Return the remedy for the scorecard's `line`, for the project of the last of `threads`."""
    if line == "fast_tier":
        return _FAST_TIER_REMEDY
    thread = next(
        (thread for thread in reversed(threads) if not is_allowed(line, thread, collection)), None
    )
    if thread is None:
        return _ALLOWED
    installs, directory = collection.installs, collection.get_directory(thread)
    setup = installs.read_setup(directory)
    if line == "polls":
        polls = {bucket.poll for thread in threads for bucket in thread.buckets}
        rules = ["short-waits"] * (PollKind.WAIT_TIMEOUT in polls)
        rules += ["sleep"] * (PollKind.SLEEP in polls)
    else:
        rules = [_RULES_BY_LINE[line]]
    if line == "spawns" and setup and setup.guard and rules[0] not in setup.disabled_rules:
        return f"The guard allows {setup.max_spawns} for one prompt."
    return _format_guard_advice(rules, setup, installs, directory)


def is_allowed(line: str, thread: UsageThread, collection: ThreadCollection) -> bool:
    """Return True if the installed rules permit what puts `thread` on the scorecard's `line`."""
    if line not in ("forked", "nested"):
        return False
    setup = collection.installs.read_setup(collection.get_directory(thread))
    if setup is None:
        return False
    if line == "forked":
        from scaffold.setup import bundled

        variant = bundled.load_template_data().variants.get(setup.variant)
        return variant is not None and variant.allows_history
    parent = collection.threads.get(thread.parent or "")
    role = setup.roles.get(parent.role or "") if parent else None
    return role is not None and role.delegates


def _format_guard_advice(
    rules: list[str], setup: "Setup | None", installs: InstallCache, directory: str | None
) -> str:
    effect = " and ".join(_EFFECTS_BY_RULE[rule] for rule in rules)
    if setup and setup.assumed_parent is None:
        command = installs.format_command("upgrade --variant current --guard", directory)
        return f"{setup.variant} has no rules for a Codex parent. For those, run {command}."
    disabled_rules = [rule for rule in rules if setup and rule in setup.disabled_rules]
    options = [f"--enable-rule {rule}" for rule in disabled_rules]
    if not (setup and setup.guard):
        options.insert(0, "--guard")
    if options:
        command = installs.format_command(" ".join(["upgrade", *options]), directory)
        return f"The guard {effect}. Run {command}."
    command = installs.format_command("doctor", directory)
    return f"The guard {effect}. If these ran with it on, check its hooks with {command}."
