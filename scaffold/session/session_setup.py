"""Resolve the setup of one session from the installed answers and this run's overrides."""

from scaffold.codex import providers, user_catalog
from scaffold.codex.catalog import Profile
from scaffold.codex.effective_config import EffectiveConfig
from scaffold.codex.layout import Layout, Level, find_effective_layout
from scaffold.install.answers.session import render_session_template
from scaffold.install.request import AnswerOverrides
from scaffold.setup import bundled, installed
from scaffold.setup.model import PARENT, Setup
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system.errors import UsageError
from scaffold.system.values import Value


class SessionSetup(Value, frozen=True):
    rendered: RenderedTemplate | None  # None for `solo`, which has no setup.
    overrides: AnswerOverrides
    effective_config: EffectiveConfig  # Without this session's overrides.
    layout: Layout | None  # The install in effect in the working directory.
    installed: RenderedTemplate | None

    @property
    def is_trusted(self) -> bool:
        """True if Codex loads the roles and hooks of `layout`."""
        return self.layout is not None and (
            self.layout.level is Level.USER or self.effective_config.trust_level == "trusted"
        )

    @property
    def parent_profile(self) -> Profile | None:
        """The parent's model and effort, or None to leave them to Codex's config."""
        if self.rendered is None or not self.overrides_agent(PARENT):
            return None
        return _get_pinned_profile(self.rendered.setup)

    def overrides_agent(self, name: str) -> bool:
        """Return True if this run chooses the model or effort of the role or parent `name`.

        Otherwise the user's own setting for that agent stays in effect.
        """
        overrides = self.overrides
        if overrides.questions & {"parent", "variant"}:
            return True
        if name in overrides.get_mapping("models") | overrides.get_mapping("efforts"):
            return True
        session_profile, installed_profile = (
            template and _get_profile(template.setup, name)
            for template in (self.rendered, self.installed)
        )
        return session_profile != installed_profile


def resolve_session_setup(
    directory: str, overrides: AnswerOverrides, effective_config: EffectiveConfig
) -> SessionSetup:
    """Return the setup for a session in `directory`. Raise UsageError if Codex cannot lead it."""
    layout = find_effective_layout(directory)
    installed_template = installed.read_installed_template(layout) if layout else None
    rendered = render_session_template(directory, overrides)
    if rendered and rendered.setup.parent is None:
        raise UsageError(
            f"{rendered.setup.short_name} has no Codex parent, so it cannot lead a Codex session. "
            "Choose a preset, as in --preset cheap."
        )
    if rendered and "parent" in overrides.questions and _is_parent_unselectable(rendered):
        raise UsageError(
            f"Codex lists no model for the parent {rendered.setup.parent}, so this session cannot "
            "select one. Choose another --parent."
        )
    return SessionSetup(rendered, overrides, effective_config, layout, installed_template)


def check_parent_served(session: SessionSetup) -> None:
    """Raise UsageError if the session would ask another provider for an OpenAI parent model."""
    rendered, profile = session.rendered, session.parent_profile
    if rendered is None or profile is None:
        return
    effective_config = session.effective_config
    if profile.model in rendered.built_in_answers.models.values():
        return
    if not providers.has_unlisted_models(
        effective_config, bundled.load_template_data().models.catalog
    ) or not providers.has_unlisted_models(
        effective_config, user_catalog.get_catalog(effective_config) or {}
    ):
        return
    setup = rendered.setup
    families = {setup.parent, *(role.family for role in setup.roles.values() if not role.fallback)}
    options = " ".join(f"--model {family}=SLUG" for family in sorted(filter(None, families)))
    raise UsageError(
        f"Your provider, {effective_config.provider}, may not serve {profile.model}. Name the "
        f"models that it has, with {options}, or under `models` in a preset of your own."
    )


def _is_parent_unselectable(rendered: RenderedTemplate) -> bool:
    setup = rendered.setup
    return rendered.built_in_answers.parent == setup.parent and not setup.pins_parent


def _get_pinned_profile(setup: Setup) -> Profile | None:
    parent = setup.assumed_parent
    if setup.pins_parent and parent and parent.effort:
        return Profile(parent.model, parent.effort)
    return None


def _get_profile(setup: Setup, name: str) -> tuple[str | None, str | None] | None:
    if name == PARENT:
        return _get_pinned_profile(setup)
    role = setup.roles.get(name)
    return (role.model, role.effort) if role else None
