"""Plan the state files, which record the result of the rest of the plan."""

from msgspec import structs

from scaffold.codex.layout import (
    ANSWERS,
    ATTRIBUTES,
    RENDERED,
    SHARED,
    STATE,
    STATE_FILES,
    Level,
)
from scaffold.formats import documents
from scaffold.formats.text import normalize_newlines
from scaffold.install.answers.target import InstallTarget
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.planning.shared_files import SHARED_FILES
from scaffold.install.state import state_file
from scaffold.install.state.install_state import get_marker_path
from scaffold.install.state.state_file import StateFile
from scaffold.setup import answers_file, rendered_file
from scaffold.setup.rendering import RenderedTemplate
from scaffold.setup.state_format import FIRST_RELEASE_WITH_FORMAT, FORMAT

_ATTRIBUTES_TEXT = """\
rendered.json linguist-generated
state.json linguist-generated
applied/* linguist-generated
"""


def plan_state_removal(builder: PlanBuilder) -> None:
    builder.texts |= dict.fromkeys([*builder.installed.applied_markers, *STATE_FILES])
    if normalize_newlines(builder.texts[ATTRIBUTES] or "") == _ATTRIBUTES_TEXT:
        builder.texts[ATTRIBUTES] = None


def plan_state_files(
    builder: PlanBuilder, target: InstallTarget, kept_directories: list[str]
) -> InstallTarget:
    """Plan the state files, and return `target` with the answers that they record.

    A file whose content is unchanged keeps its bytes, because a formatter may have changed them.
    """
    template = _add_copier_exclusions(builder, target.rendered_template)
    target = target.updated(rendered_template=template)
    texts, marker = builder.texts, get_marker_path(template)
    texts |= dict.fromkeys(builder.installed.applied_markers)
    texts[marker] = builder.local.texts.get(marker) or ""
    if builder.request.command_spec.is_read_only:
        return target  # A check ignores the state files, and formatting them imports Jinja.

    installed, base = builder.installed, builder.installed.base
    is_same_template = template == base and installed.answers_format == FORMAT
    if not is_same_template:
        texts[ANSWERS] = answers_file.format_answers_file(template)
    if not is_same_template or installed.is_rendering_stale or texts[RENDERED] is None:
        texts[RENDERED] = rendered_file.format_rendered_file(template)
    state = _build_new_state(builder, target, kept_directories)
    is_same_state = (
        is_same_template
        and not installed.needs_sync
        and installed.state_format == FORMAT
        and structs.replace(builder.state, answers_file=state.answers_file) == state
        and builder.state.answers_file is not None
        and builder.state.answers_file.revision == template.revision
    )
    if not is_same_state or texts[STATE] is None:
        texts[STATE] = state_file.serialize_state(state)
    if texts[ATTRIBUTES] is None:
        texts[ATTRIBUTES] = _ATTRIBUTES_TEXT
    _report_migration(builder)
    return target


def _report_migration(builder: PlanBuilder) -> None:
    """Add a note if this run writes the current format where the CLI last wrote an older one."""
    installed = builder.installed
    has_cli_state = not builder.state.provisional and not installed.is_reconstructed
    old_format = installed.state_format if has_cli_state else installed.answers_format
    if old_format == FORMAT:
        return
    affected_users = (
        "Every machine that shares this directory"
        if builder.layout.level is Level.USER
        else "Everyone who runs orchestrator in this project, including CI and pre-commit,"
    )
    builder.notes.append(
        f"The state moves from format {old_format} to format {FORMAT}, which older releases "
        f"refuse. {affected_users} must update to {FIRST_RELEASE_WITH_FORMAT} or later."
    )


def _add_copier_exclusions(builder: PlanBuilder, template: RenderedTemplate) -> RenderedTemplate:
    """Exclude git-ignored and user-owned files from `copier update`, which would destroy them."""
    if "left_alone" not in template.answers:  # The fork does not ask this question.
        return template
    excluded_paths = {
        *template.built_in_answers.left_alone,
        *builder.local.ignored_paths,
        *(builder.user_owned - set(SHARED)),
    }
    uncopied_paths = {path for path, kind in SHARED_FILES.items() if not kind.is_copied}
    copied_paths = {RENDERED, *template.files} - uncopied_paths - template.role_stubs.keys()
    return template.replace_answers(left_alone=sorted(excluded_paths & copied_paths))


def _build_new_state(
    builder: PlanBuilder, target: InstallTarget, kept_directories: list[str]
) -> StateFile:
    template = target.rendered_template
    managed_files = {
        path: text for path, text in template.owned_files.items() if path not in builder.user_owned
    }
    copier_excluded_paths = template.built_in_answers.left_alone
    kept_orphans = sorted(
        path
        for path in builder.kept_orphans
        if path not in template.files and builder.texts.get(path, "") is not None
    )
    return StateFile(
        shared=builder.shared,
        answers_file=answers_file.create_cache(builder.texts[ANSWERS] or "", template),
        template=target.template_digest,
        owned={
            path: _get_content_digest(builder, path, text) for path, text in managed_files.items()
        },
        bases={path: text for path, text in managed_files.items() if path in copier_excluded_paths}
        | {path: text for path, text in builder.kept_bases.items() if path in kept_orphans},
        user_owned=sorted(builder.user_owned),
        kept_orphans=kept_orphans,
        inferred_answers=builder.state.inferred_answers
        if target.inferred_answers is None
        else target.inferred_answers,
        stubbed_roles=sorted(name for name, role in template.setup.roles.items() if role.added),
        directories=kept_directories,
    )


def _get_content_digest(builder: PlanBuilder, path: str, text: str) -> str:
    """Return the content digest of `text`, reusing the recorded digest if it is unchanged."""
    base, recorded_digest = builder.installed.base, builder.state.owned.get(path)
    if recorded_digest and base and base.files.get(path) == text and builder.installed.is_applied:
        return recorded_digest
    return documents.compute_content_digest(path, text)
