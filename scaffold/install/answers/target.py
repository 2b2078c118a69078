"""Select the template and the answers, and render the target files."""

from collections.abc import Iterator
from contextlib import contextmanager

from scaffold import __version__
from scaffold.codex.layout import Layout
from scaffold.install.answers import answer_validation, inference, resolution
from scaffold.install.request import InstallRequest, TargetVersion
from scaffold.install.state.install_state import InstallState
from scaffold.setup import bundled, layers, provenance
from scaffold.setup.answers import DEFAULT, PER_AGENT_QUESTIONS, Answers, InvalidAnswerError
from scaffold.setup.model import PARENT
from scaffold.setup.rendering import RenderedTemplate, TemplateRevision
from scaffold.system.errors import StateError
from scaffold.system.values import Value


class InstallTarget(Value, frozen=True):
    rendered_template: RenderedTemplate
    template_digest: str | None = None  # The bundled template's digest, if it was used.
    notes: tuple[str, ...] = ()
    unchecked_reason: str | None = None  # Why `status` cannot check for a newer template.
    inferred_answers: layers.FlatAnswers | None = None  # None keeps those that are recorded.


def select_target(
    layout: Layout, request: InstallRequest, installed: InstallState
) -> InstallTarget | None:
    base = installed.base
    if request.command_spec.target_version is TargetVersion.NONE:
        return None
    if (
        base
        and request.command_spec.target_version is TargetVersion.RECORDED
        and not is_from_bundled_template(installed)
    ):
        return InstallTarget(base, installed.state.template if installed.is_applied else None)
    if (
        base
        and request.command_spec.is_read_only
        and (reason := _explain_unchecked_template(layout, base))
    ):
        return InstallTarget(base, unchecked_reason=reason)
    return render_request(layout, request, installed)


def render_request(
    layout: Layout, request: InstallRequest, installed: InstallState
) -> InstallTarget:
    answers = resolution.resolve_answers(
        layout, request, installed.base, installed.state.inferred_answers
    )
    return render_target(layout, request, installed, answers)


def is_from_bundled_template(installed: InstallState) -> bool:
    """Return True if `installed.base` was rendered by exactly this package's template version."""
    base = installed.base
    if base is None or base.release != __version__ or not provenance.uses_bundled_template(base):
        return False
    if base.revision.commit != provenance.read_package_provenance().stamp.commit:
        return False
    return (
        base.revision.commit is not None or installed.state.template == bundled.load_index().digest
    )


def _explain_unchecked_template(layout: Layout, base: RenderedTemplate) -> str | None:
    if not provenance.uses_bundled_template(base):
        return (
            f"It follows {base.revision.source}, and `status` stays offline. "
            f"{layout.format_command('upgrade --dry-run')} looks there for a newer version."
        )
    if provenance.is_newer_than_bundled(base):
        return "It comes from a newer template than this orchestrator has. Update orchestrator."
    return None


def render_target(
    layout: Layout, request: InstallRequest, installed: InstallState, answers: Answers
) -> InstallTarget:
    overrides, base = request.overrides, installed.base
    with _add_team_file_hint(answers):
        target, notes = _render_with_valid_parent(layout, request, installed, answers)
    inferred, explanations = inference.infer_answers(
        layout, request, installed.state, target.rendered_template
    )
    inferred_answers = resolution.drop_explicit_answers(installed.state.inferred_answers, overrides)
    if base is None and not request.latest_models:
        # The parent is inferred from the user's own config.toml, so it is the user's choice.
        given = layers.flatten_answers(target.rendered_template.answers)
        inferred_answers = {
            key: value
            for key, value in layers.flatten_answers(inferred).items()
            if key != "parent" and value != given.get(key)
        }
    if inferred or not target.rendered_template.files:
        answers = target.rendered_template.answers | inferred
        with _add_team_file_hint(answers):
            target = _render_answers(layout, request, installed, answers)
    rendered_template = target.rendered_template
    answer_validation.check_answers_applicable(overrides, base, rendered_template, layout)
    answer_validation.check_efforts(request, rendered_template.setup)
    notes += answer_validation.describe_ineffective_answers(overrides, base, rendered_template)
    return target.updated(
        rendered_template=resolution.drop_redundant_roles(overrides, rendered_template),
        notes=(*notes, *explanations),
        inferred_answers=inferred_answers,
    )


@contextmanager
def _add_team_file_hint(answers: Answers) -> Iterator[None]:
    try:
        yield
    except InvalidAnswerError as error:
        raise answer_validation.add_team_file_hint(error, answers) from None


def _render_with_valid_parent(
    layout: Layout, request: InstallRequest, installed: InstallState, answers: Answers
) -> tuple[InstallTarget, list[str]]:
    """Render `answers`, and return a note if the variant lacks the recorded parent.

    That answer is kept for a later change of variant, unless this run sets the parent's model or
    effort, or the template is an older fork that rejects it. A first install may get only a
    preview, so that the files are rendered once, after the other answers are inferred.
    """
    overrides, parent = request.overrides, answers.get("parent", DEFAULT)
    if parent == DEFAULT or "parent" in overrides.questions:
        # --latest-models could replace an invalid model before it is validated.
        preview = installed.base is None and not request.latest_models
        return _render_answers(layout, request, installed, answers, preview=preview), []
    try:
        target = _render_answers(layout, request, installed, answers)
    except InvalidAnswerError as error:
        if error.question != "parent" or answers.get("inherited", {}).get("parent") == parent:
            raise
    else:
        setup, base = target.rendered_template.setup, installed.base
        sets_profile = any(PARENT in overrides.get_mapping(name) for name in PER_AGENT_QUESTIONS)
        if setup.parent == parent or not sets_profile:
            is_new = setup.parent != parent and (not base or base.setup.variant != setup.variant)
            return target, [_describe_missing_parent(target, parent)] if is_new else []
    profile = {
        name: {PARENT: overrides.get_mapping(name).get(PARENT)} for name in PER_AGENT_QUESTIONS
    }
    answers = layers.merge_layers(answers, [{"parent": DEFAULT}, profile])
    target = _render_answers(layout, request, installed, answers)
    return target, [_describe_missing_parent(target, parent)]


def _describe_missing_parent(target: InstallTarget, parent: str) -> str:
    variant = target.rendered_template.setup.variant
    return f"{variant} has no {parent} parent, so its default is used."


def _render_answers(
    layout: Layout,
    request: InstallRequest,
    installed: InstallState,
    answers: Answers,
    *,
    preview: bool = False,
) -> InstallTarget:
    base = installed.base
    if request.template or request.ref or (base and not provenance.uses_bundled_template(base)):
        from scaffold.install.answers.fork_target import render_fork

        return InstallTarget(render_fork(layout, request, base, answers, preview=preview))
    if base and provenance.is_newer_than_bundled(base):
        version = ", ".join(filter(None, (f"release {base.release}", base.revision.commit)))
        raise StateError(
            f"This project has a newer template ({version}) than this orchestrator "
            f"({__version__}), which will not downgrade it. Update it, or pass --template."
        )

    if "variant" in answers:
        answers = answers | {
            "variant": bundled.load_template_data().resolve_variant_name(answers["variant"])
        }
    if preview and (previewed_template := bundled.preview_template(answers, layout.level)):
        return InstallTarget(previewed_template)
    template_digest = bundled.load_index().digest
    is_same_template = installed.state.template == template_digest
    if base and is_same_template and answers == base.answers and installed.is_applied:
        rendered_template = base  # Avoids importing Jinja.
    else:
        rendered_template = bundled.render_template(answers, layout.level)
    package_revision = provenance.read_package_provenance().stamp
    # Teammates may use different forms of the same URL, so keep the recorded form.
    source = base.revision.source if base and base.revision.source else package_revision.source
    return InstallTarget(
        rendered_template.updated(revision=TemplateRevision(package_revision.commit, source)),
        template_digest,
    )
