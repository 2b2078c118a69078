"""Find orphans: files and hook entries that came from the template, and that no state lists.

Git leaves them when it undoes a run, because it deletes no untracked file. They are recognized by
their content, so every clone that has them reports them.
"""

import os
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache

from scaffold.codex import roles
from scaffold.codex.layout import GUARD, HOOKS, ROLES, SHARED, Layout, get_role_path
from scaffold.formats import documents, hooks
from scaffold.formats.hooks import HookEntry
from scaffold.install import locations
from scaffold.install.state.install_state import InstallState
from scaffold.install.state.merge_base import is_derived_from
from scaffold.setup import bundled
from scaffold.setup.answers import DEFAULT, Answers, InvalidAnswerError
from scaffold.setup.rendering import RenderedTemplate
from scaffold.setup.variants import Variant
from scaffold.system.errors import FileSystemError, ParseError
from scaffold.system.values import Value

_ROLE_SIGNATURE = "# `orchestrator upgrade` keeps your edits."
_ANSWERS_WITH_EVERY_HOOK = {"guard": True, "verify": ["true"], "session_budget": 1}


class OrphanStatus(Enum):
    UNEDITED = auto()  # The undone run, or the bundled template, renders the same content.
    EDITED = auto()  # Edited, or rendered from answers that are no longer recorded.
    KEPT = auto()  # User-owned: the user chose to keep it, or had it before the install.


class Orphan(Value, frozen=True):
    path: str
    status: OrphanStatus
    event: str = ""  # For an entry of hooks.json, its event.
    entry: HookEntry | None = None


def find_orphans(
    layout: Layout, installed: InstallState, target: RenderedTemplate | None = None
) -> list[Orphan]:
    """Return the orphans in `layout`, except those that `target` manages again."""
    state = installed.state
    templates = list(filter(None, (installed.base, target)))
    if not templates:
        return []
    managed_paths = {*state.owned, *state.user_owned, *state.kept_orphans}
    managed_paths.update(*(template.files for template in templates))
    is_run_undone = installed.is_applied and bool(installed.stale_markers)
    found: list[Orphan] = []
    if is_run_undone:
        found += _find_unedited_files(layout, installed.stale_markers, managed_paths)
    managed_paths.update(orphan.path for orphan in found)
    found += _find_orphaned_files(layout, templates[0].answers, managed_paths, is_run_undone)
    found += _find_orphaned_entries(layout, installed, templates)
    if installed.base is None or state.provisional:
        found = [orphan.updated(status=OrphanStatus.KEPT) for orphan in found]
    elif installed.is_migrated and not is_run_undone:
        # The stored state has no list of the edited files that earlier upgrades kept.
        found = [
            orphan.updated(status=OrphanStatus.KEPT)
            if orphan.status is OrphanStatus.EDITED
            else orphan
            for orphan in found
        ]
    return found + [
        Orphan(path, OrphanStatus.KEPT)
        for path in state.kept_orphans
        if os.path.lexists(layout.get_absolute_path(path))
    ]


def _find_unedited_files(
    layout: Layout, stale_markers: list[str], managed_paths: set[str]
) -> Iterator[Orphan]:
    """Yield each unmanaged file that has the content that the run of a stale marker gave it."""
    from scaffold.install.state import orphan_sources

    renderings = list(orphan_sources.iter_undone_renderings(layout, stale_markers))
    rendered_paths = {path for files in renderings for path in files}
    for path in sorted(rendered_paths - managed_paths - set(SHARED)):
        text = _read_candidate(layout, path)
        if text is not None and any(
            path in files and not documents.is_edited(path, files[path], text)
            for files in renderings
        ):
            yield Orphan(path, OrphanStatus.UNEDITED)


def _find_orphaned_files(
    layout: Layout, answers: Answers, managed_paths: set[str], is_run_undone: bool
) -> Iterator[Orphan]:
    variants_by_path = _index_variants_by_path()
    candidate_paths = {*variants_by_path, *(roles.iter_role_paths(layout) if is_run_undone else ())}
    for path in sorted(candidate_paths - managed_paths - set(SHARED)):
        text = _read_candidate(layout, path)
        is_role = path.startswith(f"{ROLES}/")
        if text is None or (is_role and _ROLE_SIGNATURE not in text):
            continue
        is_ours = is_role or path == GUARD
        for rendered in _render_candidates(layout, path, variants_by_path.get(path, []), answers):
            if not documents.is_edited(path, rendered, text):
                yield Orphan(path, OrphanStatus.UNEDITED)
                break
            is_ours |= is_derived_from(rendered, text)
        else:
            if is_ours:
                yield Orphan(path, OrphanStatus.EDITED)


@cache
def _index_variants_by_path() -> dict[str, list[Variant]]:
    variants_by_path: dict[str, list[Variant]] = {}
    for variant in bundled.load_template_data().variants.values():
        for path in (*variant.files, *map(get_role_path, variant.roles), GUARD):
            variants_by_path.setdefault(path, []).append(variant)
    return variants_by_path


def _render_candidates(
    layout: Layout, path: str, variants: list[Variant], recorded_answers: Answers
) -> Iterator[str]:
    """Yield the texts that `variants` render at `path`, from the recorded answers or from none."""
    for variant in sorted(variants, key=lambda other: other.name != recorded_answers["variant"]):
        switches: Answers = {"variant": variant.name, "guard": True}
        optional_roles = {
            name: True
            for name, role in variant.roles.items()
            if role.installed_by_default is not None and get_role_path(name) == path
        }
        if path != GUARD:
            switches |= {"spark": True, "optional_roles": optional_roles}
        for answers in (
            recorded_answers | switches,
            *(recorded_answers | switches | {"parent": name} for name in variant.parents),
            switches | {"parent": DEFAULT},
        ):
            try:
                files = bundled.render_template(answers, layout.level).files
            except InvalidAnswerError:  # A recorded answer does not apply to this variant.
                continue
            if path in files:
                yield files[path]


def _find_orphaned_entries(
    layout: Layout, installed: InstallState, templates: list[RenderedTemplate]
) -> Iterator[Orphan]:
    shared_state = installed.state.shared.get(HOOKS)
    managed_texts = [
        *([shared_state.base] if shared_state else []),
        *(template.files[HOOKS] for template in templates if HOOKS in template.files),
    ]
    text = _read_candidate(layout, HOOKS) or ""
    if text in managed_texts or hooks.PROGRAM not in text or HOOKS in installed.state.kept_orphans:
        return
    try:
        references = list(map(hooks.parse_entries, managed_texts))
        local_entries = hooks.parse_entries(text, *references)
    except ParseError:  # Codex runs no hook from an invalid file.
        return
    for identity, entry in local_entries.items():
        if identity.command != hooks.PROGRAM or any(identity in other for other in references):
            continue
        rendered = bundled.render_template(_ANSWERS_WITH_EVERY_HOOK, layout.level).files[HOOKS]
        rendered_entry = hooks.parse_entries(rendered).get(identity)
        if rendered_entry and rendered_entry.definition == entry.definition:
            yield Orphan(HOOKS, OrphanStatus.UNEDITED, identity.event, entry)
        elif not references:  # Beside managed entries, the user may add their own.
            yield Orphan(HOOKS, OrphanStatus.EDITED, identity.event, entry)


def _read_candidate(layout: Layout, path: str) -> str | None:
    """Return the text at `path`, or None if there is no file that a run could have written."""
    if not os.path.isfile(layout.get_absolute_path(path)):
        return None
    try:
        return locations.read_file(layout, path)
    except (FileSystemError, ParseError):  # A link out of the project, or not a text file.
        return None
