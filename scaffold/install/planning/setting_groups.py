"""Define the groups of interdependent config.toml settings."""

from typing import Any

from scaffold.codex import config
from scaffold.formats import keys
from scaffold.formats.keys import ABSENT
from scaffold.install.request import InstallRequest
from scaffold.system.files import Key, Table
from scaffold.system.values import Value


class SettingGroup(Value, frozen=True):
    """A set of keys that is written completely or not at all."""

    name: str  # The identifier in state.json and in a variant's `enforces`.
    keys: tuple[Key, ...]
    primary_keys: tuple[Key, ...]  # If the user changes one, no key of the group is edited.

    def is_present_in(self, table: Table) -> bool:
        return any(keys.get_value(table, key) is not ABSENT for key in self.keys)

    def get_values(self, table: Table) -> list[Any]:
        return [keys.get_value(table, key) for key in self.keys]

    def format_key(self) -> str:
        """Return the key that identifies the group in messages."""
        return f"`{keys.format_key(self.keys[0])}`"


PARENT = SettingGroup("parent", (config.MODEL, config.EFFORT), primary_keys=(config.MODEL,))
SPAWN_MODEL = SettingGroup(
    "spawn_model", (config.SPAWN_MODEL, config.SPAWN_EFFORT), (config.SPAWN_MODEL,)
)
LONG_WAITS = SettingGroup("long_waits", config.WAIT_TIMEOUTS, primary_keys=config.WAIT_TIMEOUTS)
SETTING_GROUPS = (PARENT, SPAWN_MODEL, LONG_WAITS)


def is_group_requested(request: InstallRequest, group: SettingGroup) -> bool:
    """Return True if `request` writes `group` even though the user deleted it earlier."""
    return request.restore or (group is PARENT and "parent" in request.overrides.questions)


def remove_groups(table: Table, managed_table: Table) -> Table:
    """Return `table` without the grouped keys that have the same value in `managed_table`."""
    deletions = {
        key: ABSENT
        for group in SETTING_GROUPS
        for key in group.keys
        if keys.get_value(table, key) == keys.get_value(managed_table, key)
    }
    return keys.apply_key_edits(table, deletions)


def describe_effect(group: SettingGroup, target: Table) -> str | None:
    """Describe the effect of `group` in one line. The summary reports the parent model."""
    values = group.get_values(target)
    if group is SPAWN_MODEL:
        return f"A spawn with no role runs on {values[0]} {values[1]}, not on the parent's model."
    if group is LONG_WAITS and isinstance(values[0], int):
        minutes = f"{values[0] / 60_000:g}"
        return (
            f"A waiting parent sleeps until a worker reports, or for at least {minutes} minutes, "
            "instead of waking every 30 seconds."
        )
    return None
