"""Select the source and the revision of a fork, and render it."""

import os

from scaffold.codex.layout import Layout
from scaffold.install.request import InstallRequest, TargetVersion
from scaffold.setup import fork, provenance
from scaffold.setup.answers import Answers
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system.errors import TemplateError, UsageError
from scaffold.system.paths import make_relative


def render_fork(
    layout: Layout,
    request: InstallRequest,
    base: RenderedTemplate | None,
    answers: Answers,
    *,
    preview: bool,
) -> RenderedTemplate:
    """Render `answers`. With `preview`, the result may have no files."""
    recorded_source = base.revision.source if base else None
    source = (
        request.template or recorded_source or provenance.read_package_provenance().stamp.source
    )
    if not source:
        raise UsageError("--ref needs a template repository. Name one with --template URL.")
    # --template is relative to the working directory, and the recorded source to the project.
    location = os.path.normpath(
        os.path.join(os.getcwd() if request.template else layout.root, source)
    )
    if not os.path.exists(location):
        location = source
    elif not os.path.isabs(source):
        source = make_relative(location, layout.root)

    same_source_base = base if provenance.strip_credentials(source) == recorded_source else None
    keeps_revision = (
        request.command_spec.installs
        or request.command_spec.target_version is TargetVersion.RECORDED
    )
    template = fork.fetch_fork(
        location,
        request.ref
        or (same_source_base.revision.commit if same_source_base and keeps_revision else None),
    )
    if "variant" in answers:
        answers = answers | {"variant": template.data.resolve_variant_name(answers["variant"])}
    if preview and (previewed_template := template.preview_template(answers, layout.level)):
        return previewed_template
    rendered_template = template.render_template(answers, layout.level, recorded_source=source)
    if (
        same_source_base
        and not request.ref
        and provenance.is_older_template(rendered_template, same_source_base)
    ):
        raise TemplateError(
            f"This project is at {same_source_base.revision.commit}, "
            "ahead of the template's newest tag "
            f"({rendered_template.revision.commit}). To move anyway, name the version with --ref."
        )
    return rendered_template
