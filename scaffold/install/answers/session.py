"""Render the setup for one Codex session, without writing to the project."""

from scaffold.codex.layout import Layout, Level, find_default_project, find_effective_layout
from scaffold.install.answers import target
from scaffold.install.request import SESSION, AnswerOverrides, InstallRequest
from scaffold.install.state import install_state
from scaffold.setup.rendering import RenderedTemplate


def render_session_template(directory: str, overrides: AnswerOverrides) -> RenderedTemplate | None:
    """Apply `overrides` to the answers in effect in `directory`, and render them for a project.

    Those answers are the project's, else the user-level ones, else the template's defaults.
    Return None for the `solo` preset. Raise OrchestratorError if an answer is invalid.
    """
    if overrides.is_solo:
        return None
    layout = find_effective_layout(directory) or find_default_project(directory)
    installed = install_state.load_install_state(layout)
    if layout.level is Level.USER:
        # Without a marker, the user-level rendering is not reused as the project-level one.
        installed = installed.updated(applied_markers=[])
    request = InstallRequest(SESSION, overrides)
    project_layout = Layout.from_project(layout.root)
    return target.render_request(project_layout, request, installed).rendered_template
