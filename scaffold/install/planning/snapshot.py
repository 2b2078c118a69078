"""Read all the inputs of a plan, so that planning needs no file system access."""

import os
from collections.abc import Collection

from scaffold.codex import roles
from scaffold.codex.config_scopes import ConfigScopes
from scaffold.codex.instructions import (
    OVERRIDE,
    InstructionLoadConfig,
)
from scaffold.codex.layout import (
    AGENTS,
    ATTRIBUTES,
    CONFIG,
    STATE_FILES,
    Layout,
    Level,
)
from scaffold.codex.roles import RoleFile
from scaffold.formats import documents
from scaffold.formats.text import has_conflict_markers
from scaffold.install import locations, scope
from scaffold.install.planning import sparse_checkout
from scaffold.install.request import InstallRequest
from scaffold.install.state import history, install_state, merge_base, orphans
from scaffold.install.state.install_state import InstallState, get_marker_path
from scaffold.install.state.orphans import Orphan, OrphanStatus
from scaffold.setup.rendering import RenderedTemplate
from scaffold.setup.stored_template import COPIER_CONFLICT_MARKER
from scaffold.system import debug, files, git, paths
from scaffold.system.errors import FileSystemError
from scaffold.system.values import Value


class PreviousFile(Value, frozen=True):
    """A file as git has it from before stock copier ran, and its merge base at that time."""

    text: str
    base: str | None


class InstructionBudget(Value, frozen=True):
    """Codex's byte limit for project instructions, and the sizes of other files that use it."""

    load_config: InstructionLoadConfig
    bytes_above: int
    bytes_below: int  # Measured only if the managed block may grow.


class Snapshot(Value, frozen=True):
    layout: Layout
    texts: dict[str, str | None]
    locations: dict[str, str]  # The resolved location of each path.
    links: set[str]
    root_entries: list[str]  # The names of all entries in `layout.root`.
    is_overridden: bool  # Codex loads another file in place of AGENTS.md.
    empty_directories: set[str]
    unmanaged_roles: list[RoleFile]  # The roles in `layout` that the template does not manage.
    personal_roles: list[RoleFile]  # User-level roles, which Codex also loads in a project.
    orphans: list[Orphan]
    config_scopes: ConfigScopes  # The other config layers, which are read on first use.
    instruction_budget: InstructionBudget | None  # None at user level, which has no limit.
    ignored_paths: set[str]  # Ignored by git. Empty if git was not queried.
    files_before_copier: dict[str, PreviousFile]  # Those that copier deleted or left conflicted.


def read_snapshot(
    layout: Layout,
    request: InstallRequest,
    installed: InstallState,
    target: RenderedTemplate | None,
    extra_paths: Collection[str] = (),
) -> Snapshot:
    """Read the files of the installed and target templates, and `extra_paths`."""
    recorded_files = installed.base.files if installed.base else {}
    target_files = target.files if target else {}
    candidate_paths = {
        AGENTS,
        CONFIG,
        *STATE_FILES,
        ATTRIBUTES,
        *installed.applied_markers,
        *recorded_files,
        *target_files,
        *installed.state.owned,
        *installed.state.shared,
        *extra_paths,
    }
    found_orphans = orphans.find_orphans(layout, installed, target)
    orphan_paths = {
        orphan.path for orphan in found_orphans if orphan.status is not OrphanStatus.KEPT
    }
    location_by_path = _resolve_locations(layout, candidate_paths | orphan_paths)
    texts = {path: files.read_text(location) for path, location in location_by_path.items()}

    deleted_paths = {
        orphan.path for orphan in found_orphans if orphan.status is OrphanStatus.UNEDITED
    }
    stub_paths = set(target.role_stubs if target else ())
    managed_paths = frozenset((candidate_paths | deleted_paths) - stub_paths)
    unmanaged_roles = roles.find_roles(layout, skipped_paths=managed_paths)
    for role in unmanaged_roles:
        texts.setdefault(role.path, files.read_text(layout.get_absolute_path(role.path)))
    is_project = layout.level is Level.PROJECT
    missing_paths = [path for path, text in texts.items() if text is None]
    sparse_checkout.check_files_checked_out(
        layout.root, [location_by_path[path] for path in missing_paths if path in location_by_path]
    )
    is_adding = request.restore or any(path not in recorded_files for path in target_files)
    if target and (is_adding or request.command_spec.installs):
        scope.check_submodules_fetched(layout, [location_by_path[path] for path in missing_paths])

    should_query_git = (
        is_adding or request.command_spec.always_checks_gitignore or installed.is_migrated
    )
    ignored_paths: set[str] = set()
    if target and is_project and should_query_git and not request.command_spec.is_read_only:
        ignored_paths = _find_ignored_paths(layout, location_by_path, target)
    debug.log_debug("read config: %s", layout.get_absolute_path(CONFIG))
    config_text = texts[CONFIG] or ""
    if has_conflict_markers(config_text):  # A git merge is planned with the checked-out side.
        from scaffold.formats import conflict_hunks

        config_text = conflict_hunks.select_my_side(config_text)
    # The planner rejects an invalid config.toml.
    config_scopes = ConfigScopes(layout, documents.parse_document_if_valid(CONFIG, config_text))
    return Snapshot(
        layout=layout,
        texts=texts,
        locations=location_by_path,
        links={path for path in texts if locations.is_link(layout.get_absolute_path(path))},
        root_entries=os.listdir(layout.root) if os.path.isdir(layout.root) else [],
        is_overridden=_is_overridden(layout),
        empty_directories=_find_empty_directories(layout, missing_paths),
        unmanaged_roles=unmanaged_roles,
        personal_roles=roles.find_roles(Layout.from_user_home()) if is_project and target else [],
        orphans=found_orphans,
        config_scopes=config_scopes,
        instruction_budget=_measure_instruction_budget(
            layout, request, installed, target, config_scopes
        )
        if is_project and target
        else None,
        ignored_paths=ignored_paths,
        files_before_copier=_read_files_before_copier(layout, request, installed, texts),
    )


def _resolve_locations(layout: Layout, candidate_paths: Collection[str]) -> dict[str, str]:
    locations.check_case_collisions(candidate_paths)
    path_by_location: dict[str, str] = {}
    for path in sorted(candidate_paths):
        colliding_path = path_by_location.setdefault(locations.resolve_path(layout, path), path)
        if colliding_path != path:
            raise FileSystemError(
                f"{colliding_path} and {path} resolve to the same file. "
                "Replace the link with a regular file."
            )
    return {path: location for location, path in path_by_location.items()}


def _find_ignored_paths(
    layout: Layout, location_by_path: dict[str, str], target: RenderedTemplate
) -> set[str]:
    applied_marker = get_marker_path(target)
    written_paths = (*target.files, *STATE_FILES, ATTRIBUTES)
    managed_locations = {path: location_by_path[path] for path in written_paths}
    managed_locations[applied_marker] = locations.resolve_path(layout, applied_marker)
    path_by_name = {
        paths.make_relative(location, layout.root): path
        for path, location in managed_locations.items()
    }
    return {
        path_by_name[name]
        for name in git.find_ignored_paths(layout.root, path_by_name)
        if name in path_by_name
    }


def _read_files_before_copier(
    layout: Layout, request: InstallRequest, installed: InstallState, texts: dict[str, str | None]
) -> dict[str, PreviousFile]:
    """Read from git the files that copier deleted or left with conflict markers."""
    if installed.base is None or installed.is_applied or request.command_spec.is_read_only:
        return {}
    damaged_paths = []
    for path in sorted({*installed.state.owned, *installed.base.owned_files}):
        text = texts[path]
        is_dropped = text is None and path not in installed.base.files
        if is_dropped or COPIER_CONFLICT_MARKER in (text or ""):
            damaged_paths.append(path)
    if not damaged_paths:
        return {}
    previous = install_state.load_state_before_copier(layout)
    return {
        path: PreviousFile(text, merge_base.get_merge_base(previous, path, text))
        for path, text in history.read_files_before_copier(layout, damaged_paths).items()
    }


def _is_overridden(layout: Layout) -> bool:
    """Return True if an override file shadows AGENTS.md. In a project, even an empty one does."""
    location = layout.get_absolute_path(OVERRIDE)
    if not os.path.isfile(location):
        return False
    return layout.level is Level.PROJECT or os.path.getsize(location) > 0


def _find_empty_directories(layout: Layout, missing_paths: Collection[str]) -> set[str]:
    """Return the empty parent directories of `missing_paths`, by literal and resolved name."""
    directory_names = set()
    for name in {
        parent
        for path in missing_paths
        for parent in locations.list_parents(layout.get_display_path(path))
    }:
        directory = os.path.join(layout.root, name)
        if os.path.isdir(directory) and not os.listdir(directory):
            directory_names |= {
                name,
                paths.make_relative(paths.resolve_path(directory), layout.root),
            }
    return directory_names


def _measure_instruction_budget(
    layout: Layout,
    request: InstallRequest,
    installed: InstallState,
    target: RenderedTemplate,
    config_scopes: ConfigScopes,
) -> InstructionBudget:
    # The result of a read-only command must not depend on the machine.
    load_config = config_scopes.load_instruction_config(
        repository_only=request.command_spec.is_read_only
    )
    shared_state = installed.state.shared.get(AGENTS)
    is_same_block = shared_state is not None and shared_state.base == target.files.get(AGENTS)
    may_insert = request.restore or request.command_spec.installs or installed.state.provisional
    bytes_below = 0
    if not is_same_block or may_insert:
        directories = config_scopes.subdirectories
        bytes_below, _ = load_config.find_largest_nested_size(layout.root, directories)
        if installed.base is None and git.find_root(layout.root):
            for nested_layout in filter(Layout.is_installed, map(Layout.from_project, directories)):
                raise scope.create_nested_install_error(nested_layout.root, layout.root)
    return InstructionBudget(
        load_config, load_config.count_ancestor_bytes(layout.root), bytes_below
    )
