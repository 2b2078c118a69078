"""Merge the managed keys into a config.toml that also contains the user's keys."""

import re

from scaffold.codex import config
from scaffold.codex.effective_config import DEFAULT_LAYER, ConfigLayer, EffectiveConfig
from scaffold.codex.layout import CONFIG
from scaffold.formats import documents, keys
from scaffold.formats.keys import ABSENT, KeyEdits
from scaffold.formats.text import detect_line_ending
from scaffold.install.planning import setting_groups
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.planning.setting_groups import LONG_WAITS, SETTING_GROUPS
from scaffold.install.state.state_file import SharedFileState
from scaffold.system.files import BOM, Key, Table

_THREAD_LIMIT_KEYS = (config.MAX_THREADS, config.MAX_THREADS_ALIAS)  # In order of precedence.
_THREAD_LIMIT_NAME = keys.format_key(config.MAX_THREADS)
_THREAD_LIMIT_LITERAL_NAME = f"{_THREAD_LIMIT_NAME}:literal"  # Its spelling, if not decimal.
_MULTI_AGENT_NAME = keys.format_key(config.MULTI_AGENT)


class ConfigMerger:
    def __init__(
        self, builder: PlanBuilder, text: str, shared_state: SharedFileState, target_text: str
    ) -> None:
        self._builder = builder
        self._merge_result = builder.get_merge_result(CONFIG)
        self._text = text
        self._shared_state = shared_state
        self._target_text = target_text
        self._base = documents.parse_document(CONFIG, shared_state.base)
        self._target = documents.parse_document(CONFIG, target_text)
        self._unexpanded_local = documents.parse_document(CONFIG, text)
        self._local = config.expand_multi_agent_flag(self._unexpanded_local)
        self._user_owned = set(shared_state.user_owned)
        self._overridden_values = dict(shared_state.overridden_values)

    def merge_config(self) -> tuple[str, SharedFileState]:
        """Return the merged text of the file, and the state to record for it."""
        edits = self._add_multi_agent_edits(
            self._compute_group_edits() | self._compute_thread_limit_edits()
        )
        text, padding = (
            self._apply_edits(edits) if edits else (self._text, self._shared_state.padding)
        )
        return text, self._shared_state.updated(
            base=self._target_text,
            padding=padding,
            user_owned=sorted(self._user_owned),
            overridden_values=self._overridden_values,
        )

    def _compute_group_edits(self) -> KeyEdits:
        grouped_keys = {key for group in SETTING_GROUPS for key in group.keys} | set(
            _THREAD_LIMIT_KEYS
        )
        ungrouped_keys = (
            keys.flatten_table(self._base) | keys.flatten_table(self._target)
        ).keys() - grouped_keys
        single_key_groups = [
            setting_groups.SettingGroup(keys.format_key(key), (key,), (key,))
            for key in sorted(ungrouped_keys)
        ]
        edits: KeyEdits = {}
        for group in (*SETTING_GROUPS, *single_key_groups):
            edits |= self._compute_edits_for_group(group)
        return edits

    def _compute_edits_for_group(self, group: setting_groups.SettingGroup) -> KeyEdits:
        base = self._base
        if not group.is_present_in(self._local) and setting_groups.is_group_requested(
            self._builder.request, group
        ):
            base = {}
        edits: KeyEdits = {}
        is_group_user_owned = False
        for key in group.keys:
            base_value, local_value, target_value = (
                keys.get_value(table, key) for table in (base, self._local, self._target)
            )
            name = keys.format_key(key)
            if local_value is ABSENT:
                self._user_owned.discard(name)
            elif local_value != base_value and local_value == target_value:
                # Without this record, later runs would treat the user's value as managed.
                self._user_owned.add(name)
            is_user_owned = local_value != base_value or name in self._user_owned
            if not is_user_owned and target_value != base_value:
                edits[key] = target_value
            if is_user_owned and target_value is not ABSENT:
                is_group_user_owned |= key in group.primary_keys
                if local_value != target_value:
                    keys.record_kept_value(key, local_value, self._merge_result)
        if is_group_user_owned:
            return {}
        if (
            group is LONG_WAITS
            and edits
            and _has_valid_waits(self._local)
            and not _has_valid_waits(keys.apply_key_edits(self._local, edits))
        ):
            self._merge_result.add_note("kept all three waits, since yours is invalid without them")
            return {}
        return edits

    def _compute_thread_limit_edits(self) -> KeyEdits:
        """Return edits that override the user's thread limit as requested, or that restore it."""
        present_keys = (
            key for key in _THREAD_LIMIT_KEYS if keys.get_value(self._local, key) is not ABSENT
        )
        key = next(present_keys, config.MAX_THREADS)
        local_value = keys.get_value(self._local, key)
        base_value, target_value = (
            keys.get_value(table, config.MAX_THREADS) for table in (self._base, self._target)
        )
        if target_value is ABSENT:
            original_value = self._overridden_values.pop(_THREAD_LIMIT_NAME, ABSENT)
            literal = self._overridden_values.pop(_THREAD_LIMIT_LITERAL_NAME, None)
            if local_value != base_value or (local_value == original_value and literal is None):
                return {}
            from scaffold.formats.toml_text import TomlLiteral

            return {key: TomlLiteral(literal) if isinstance(literal, str) else original_value}
        if (
            target_value == base_value
            and "max_workers" not in self._builder.request.overrides.questions
        ):
            if local_value != target_value:
                keys.record_kept_value(key, local_value, self._merge_result)
            return {}
        if keys.get_value(self._local, config.MAX_THREADS_OVERRIDE) is not ABSENT:
            self._builder.errors.append(
                "--max-workers has no effect, "
                f"since `{keys.format_key(config.MAX_THREADS_OVERRIDE)}` "
                "overrides it. "
                f"Delete that key from {self._builder.layout.get_display_path(CONFIG)}."
            )
        if local_value != base_value and isinstance(local_value, (int, float, str)):
            from scaffold.formats import toml_text

            self._overridden_values[_THREAD_LIMIT_NAME] = local_value
            self._overridden_values.pop(_THREAD_LIMIT_LITERAL_NAME, None)
            if (literal := toml_text.find_literal(self._text, key)) != str(local_value):
                self._overridden_values[_THREAD_LIMIT_LITERAL_NAME] = literal
            if local_value != target_value:
                self._merge_result.add_note(
                    f"`{keys.format_key(key)}` was {local_value}, and gets that back on undo"
                )
        return {key: target_value} if local_value != target_value else {}

    def _add_multi_agent_edits(self, edits: KeyEdits) -> KeyEdits:
        """Return `edits`, extended to convert `multi_agent_v2` between a boolean and a table.

        The wait settings require a table. The user's boolean is restored when they are removed.
        """
        flag = keys.get_value(self._unexpanded_local, config.MULTI_AGENT)
        edited_value = keys.get_value(keys.apply_key_edits(self._local, edits), config.MULTI_AGENT)
        if isinstance(flag, bool) and any(key in edits for key in LONG_WAITS.keys):
            self._overridden_values[_MULTI_AGENT_NAME] = flag
            return {config.MULTI_AGENT: {"enabled": flag}} | edits
        if (
            _MULTI_AGENT_NAME in self._overridden_values
            and isinstance(edited_value, dict)
            and list(edited_value) == ["enabled"]
        ):
            del self._overridden_values[_MULTI_AGENT_NAME]
            return edits | (
                {} if isinstance(flag, bool) else {config.MULTI_AGENT: edited_value["enabled"]}
            )
        return edits

    def _apply_edits(self, edits: KeyEdits) -> tuple[str, tuple[int, int]]:
        """Apply `edits`, and return the new text and its padding.

        The padding is one blank line that separates the managed top-level keys from the user's.
        """
        from scaffold.formats import toml_text

        text, is_padded = self._text, bool(self._shared_state.padding[1])
        added_keys = [key for key in edits if keys.get_value(self._unexpanded_local, key) is ABSENT]
        tables = {key[:-1] for key in added_keys}
        self._user_owned |= {
            _format_header(table) for table in tables & toml_text.find_empty_headers(text)
        }
        if (
            () in tables
            and not is_padded
            and not self._shared_state.created
            and text not in ("", BOM)
        ):
            start_offset = toml_text.find_content_start(text)
            eol = "\r\n" if detect_line_ending(text) == "\r\n" else "\n"
            text, is_padded = text[:start_offset] + eol + text[start_offset:], True

        # Each top-level key is prepended, so they are inserted in reverse order.
        ordered_edits = {key: edits[key] for key in reversed(edits) if len(key) == 1} | edits
        kept_headers = {key[:-1] for key in edits if _format_header(key[:-1]) in self._user_owned}
        text = toml_text.edit_toml(
            text, ordered_edits, CONFIG, keep_headers=kept_headers, last_table=config.MULTI_AGENT
        )

        if is_padded and not any(len(key) == 1 for key in keys.flatten_table(self._target)):
            start_offset = toml_text.find_content_start(text)
            text, is_padded = (
                text[:start_offset] + re.sub(r"\A\r?\n", "", text[start_offset:]),
                False,
            )
        return text, (0, int(is_padded))


def _has_valid_waits(table: Table) -> bool:
    """Return True if Codex starts with the waits in `table`, and its defaults for the others."""
    layers = [DEFAULT_LAYER, ConfigLayer("project", CONFIG, table)]
    return EffectiveConfig(layers).describe_invalid_waits() is None


def _format_header(table: Key) -> str:
    return f"[{keys.format_key(table)}]"
