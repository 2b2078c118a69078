"""Repair a config.toml in which a git merge left a managed key or table defined twice.

Git reports no conflict if two branches add one at different positions, but Codex does not start.
The repair needs only the text and the recorded base, so it also works without git's history.
"""

import msgspec

from scaffold.codex import config
from scaffold.codex.config_scopes import ConfigScopes
from scaffold.codex.layout import CONFIG
from scaffold.formats import documents, keys, toml_duplicates
from scaffold.formats.keys import ABSENT
from scaffold.formats.text import detect_line_ending
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.planning.setting_groups import SETTING_GROUPS
from scaffold.install.state.state_file import SharedFileState


def repair_config(builder: PlanBuilder) -> None:
    """Repair the planned config.toml, or leave it for the planner to reject."""
    text, shared_state = builder.texts[CONFIG] or "", builder.state.shared.get(CONFIG)
    if shared_state is None:
        return
    line_ending = "" if text.endswith("\n") else detect_line_ending(text)
    try:
        repaired, shared_state = _remove_duplicates(text + line_ending, shared_state)
    except (ValueError, IndexError):  # The text has a syntax error.
        return
    if repaired == text + line_ending or not documents.is_valid_document(CONFIG, repaired):
        return
    builder.texts[CONFIG] = repaired.removesuffix(line_ending)
    builder.get_merge_result(CONFIG).add_note("merged duplicate definitions")
    shared = builder.state.shared | {CONFIG: shared_state}
    builder.state = msgspec.structs.replace(builder.state, shared=shared)
    _reload_scopes(builder, repaired)


def _remove_duplicates(text: str, shared_state: SharedFileState) -> tuple[str, SharedFileState]:
    """Return `text` with one definition of each managed key and table, and the state for it.

    A group that collides with the user's own definition is deleted from the text and from the base.
    The planner then treats it as new, as if the user's definition had been there first.
    """
    values = keys.flatten_table(documents.parse_document(CONFIG, shared_state.base))
    text = toml_duplicates.merge_duplicates(text, values)
    colliding_keys = toml_duplicates.find_redefined_keys(text, values)
    if config.has_two_thread_limits(toml_duplicates.parse_last_values(text)):
        colliding_keys.add(config.MAX_THREADS)
    for group in SETTING_GROUPS:
        if colliding_keys.intersection(group.keys):
            colliding_keys.update(group.keys)
    managed_values = {
        key: value
        for key, value in values.items()
        if key in colliding_keys and keys.format_key(key) not in shared_state.user_owned
    }
    base = documents.apply_edits(CONFIG, shared_state.base, dict.fromkeys(managed_values, ABSENT))
    return toml_duplicates.delete_values(text, managed_values), shared_state.updated(base=base)


def _reload_scopes(builder: PlanBuilder, text: str) -> None:
    """Replace the parts of the snapshot that took the invalid file for an empty one."""
    scopes = ConfigScopes(builder.layout, documents.parse_document(CONFIG, text))
    is_read_only = builder.request.command_spec.is_read_only
    budget = builder.local.instruction_budget
    builder.local = builder.local.updated(
        config_scopes=scopes,
        instruction_budget=budget
        and budget.updated(
            load_config=scopes.load_instruction_config(repository_only=is_read_only)
        ),
    )
