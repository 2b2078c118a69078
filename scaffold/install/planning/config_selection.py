"""Decide which setting groups of the rendered config.toml are skipped.

The state records each skipped group by name. `status` must give the same result in every clone,
so it evaluates a group again only if the cause was in the repository, which REPOSITORY_SUFFIX
marks. Any other group stays skipped until `init`, `upgrade` or `sync --restore` finds no conflict.
"""

from scaffold.codex import config
from scaffold.codex.layout import CONFIG, ROLES, Level
from scaffold.formats import documents, keys
from scaffold.formats.keys import ABSENT
from scaffold.install.planning import config_conflicts, setting_groups
from scaffold.install.planning.config_conflicts import ConflictFinder
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.planning.setting_groups import PARENT, SETTING_GROUPS, SettingGroup
from scaffold.install.state.state_file import SharedFileState
from scaffold.setup.rendering import RenderedTemplate

REPOSITORY_SUFFIX = ":repository"


class GroupSelector:
    def __init__(
        self, builder: PlanBuilder, target: RenderedTemplate, shared_state: SharedFileState
    ) -> None:
        self._builder = builder
        self._request = builder.request
        self._setup = target.setup
        self._recorded_skips = shared_state.skipped_groups
        self._user_owned = shared_state.user_owned
        self._base = documents.parse_document(CONFIG, shared_state.base)
        self._local = config.expand_multi_agent_flag(
            documents.parse_document(CONFIG, builder.texts[CONFIG] or "")
        )
        # The template's own roles cannot conflict, so they are not parsed.
        role_texts = {
            builder.layout.get_absolute_path(path): None if text == target.files.get(path) else text
            for path, text in builder.texts.items()
            if path.startswith(f"{ROLES}/")
        }
        self.conflict_finder = ConflictFinder(
            builder.local.config_scopes,
            target,
            setting_groups.remove_groups(self._local, self._base),
            role_texts,
        )

    def select_skipped_groups(self) -> dict[SettingGroup, str]:
        """Map each group that must be skipped to its entry in the state."""
        entries = {
            group: self._get_parent_entry() if group is PARENT else self._get_rule_entry(group)
            for group in SETTING_GROUPS
            if group.is_present_in(self.conflict_finder.rendered_table)
        }
        return {group: entry for group, entry in entries.items() if entry}

    def _get_rule_entry(self, group: SettingGroup) -> str | None:
        """Return the state entry for `group` if it is skipped, otherwise None."""
        command_spec = self._request.command_spec
        if self._builder.layout.level is Level.USER:
            return group.name  # Projects that cannot be inspected from here would inherit it.
        checks_all = command_spec.reinfers_answers and not self._request.check
        if group.name in self._recorded_skips and not (checks_all or self._request.restore):
            return group.name
        if not group.is_present_in(self._base) and group.is_present_in(self._local):
            self._report_user_value(group)
            return group.name + REPOSITORY_SUFFIX
        if self._is_user_modified(group):
            return None

        is_new = self._is_new(group)
        # A directory walk is too slow for every `status`.
        root_only = not (is_new or command_spec.reinfers_answers)
        shared_conflicts = self.conflict_finder.find_shared_conflicts(group, root_only=root_only)
        is_same_in_every_clone = command_spec.is_read_only or self._request.check
        if not is_same_in_every_clone and (is_new or checks_all):
            conflicts = self.conflict_finder.find_conflicts(group, root_only=False)
            # One user's later role must not remove a written group for the whole team.
            if any(
                conflict not in shared_conflicts
                and (is_new or not (conflict.role or conflict.is_unreadable))
                for conflict in conflicts
            ):
                return group.name
        if any(is_new or not conflict.is_unreadable for conflict in shared_conflicts):
            return group.name + REPOSITORY_SUFFIX
        return None

    def _get_parent_entry(self) -> str | None:
        """Return the state entry for the parent group if it is skipped, otherwise None."""
        questions = self._request.overrides.questions
        is_specified = "parent" in questions or (
            "variant" in questions and len(self._setup.parent_choices) == 1
        )
        # The parent model affects cost, so it is pinned later only on explicit request.
        if PARENT.name in self._recorded_skips and not is_specified:
            return PARENT.name
        has_local_model = keys.get_value(self._local, config.MODEL) is not ABSENT
        if has_local_model and not PARENT.is_present_in(self._base):
            self._report_user_value(PARENT)
            self._report_other_parent()
            return PARENT.name
        if self._is_user_modified(PARENT):
            self._report_other_parent()
            return None
        if self._request.command_spec.is_read_only or not self._is_new(PARENT):
            return None
        conflicts = self.conflict_finder.find_conflicts(PARENT, root_only=False)
        if not conflicts:
            return None
        cause, fix = config_conflicts.summarize_conflicts(conflicts)
        messages = self._builder.errors if "parent" in questions else self._builder.notes
        messages.append(
            f"{self._get_parent_model()} is not pinned, because {cause}. "
            f"{fix}, and name the parent again with --parent {self._setup.parent}."
        )
        return PARENT.name

    def _is_new(self, group: SettingGroup) -> bool:
        """Return True if this run would set a value of `group` that the file does not have yet."""
        rendered = self.conflict_finder.rendered_table
        return (
            group.get_values(self._base) != group.get_values(rendered)
            or not group.is_present_in(self._local)
            or self._builder.state.provisional  # Copier wrote it without any check.
        )

    def _is_user_modified(self, group: SettingGroup) -> bool:
        """Return True if the user changed or deleted the written `group`, so that it is kept."""
        if not group.is_present_in(self._base):
            return False
        if not group.is_present_in(self._local):
            return not setting_groups.is_group_requested(self._request, group)
        return any(
            keys.get_value(self._local, key) != keys.get_value(self._base, key)
            or keys.format_key(key) in self._user_owned
            for key in group.primary_keys
        )

    def _get_parent_model(self) -> str | None:
        return config.get_string(self.conflict_finder.rendered_table, config.MODEL)

    def _report_user_value(self, group: SettingGroup) -> None:
        if {group.name, group.name + REPOSITORY_SUFFIX}.isdisjoint(self._recorded_skips):
            key = next(key for key in group.keys if keys.get_value(self._local, key) is not ABSENT)
            self._builder.get_merge_result(CONFIG).add_note(f"kept your `{keys.format_key(key)}`")

    def _report_other_parent(self) -> None:
        """Add an error if the request names a parent, and the user's own model is another one."""
        expected_models = (
            self._get_parent_model(),
            self._setup.template_families.get(self._setup.parent or ""),
        )
        model = config.get_string(self._local, config.MODEL)
        if "parent" in self._request.overrides.questions and model not in expected_models:
            self._builder.errors.append(
                f"{expected_models[0]} is not pinned, because "
                f"{self._builder.layout.get_display_path(CONFIG)} has your own `model`. "
                "To pin it, delete that key and run this command again."
            )
