"""Find what sets the model of an agent: an answer, or a file of the user's."""

from scaffold.codex import config
from scaffold.codex.layout import CONFIG, STATE, Layout
from scaffold.formats import keys
from scaffold.install.report.effective_setup import EffectiveAgent
from scaffold.install.state import state_file
from scaffold.install.state.state_file import SharedFileState
from scaffold.setup.model import PARENT, Setup
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system import files
from scaffold.system.errors import FileSystemError, ParseError, StateError


def get_expected_profile(setup: Setup, name: str) -> tuple[str | None, str | None]:
    """Return the model and effort that `setup` assigns to the agent `name`."""
    agent = (
        setup.assumed_parent if name == PARENT else setup.roles.get(name) or setup.tiers.get(name)
    )
    return (agent.model, agent.effort) if agent else (None, None)


def get_model_answer_key(rendered_template: RenderedTemplate, name: str) -> str | None:
    """Return the key in the `models` answer that sets the model of `name`: its name or family."""
    setup = rendered_template.setup
    if name in rendered_template.built_in_answers.models:
        return name
    agent = setup.roles.get(name) or setup.tiers.get(name)
    return agent.family if agent else setup.parent


def is_managed(layout: Layout, rendered_template: RenderedTemplate, agent: EffectiveAgent) -> bool:
    """Return True if an answer sets the model of `agent`, and False if the user's own file does."""
    setup = rendered_template.setup
    role = setup.roles.get(agent.name)
    is_user_file = role is not None and role.added
    is_user_pin = agent.name == PARENT and (
        not setup.pins_parent or is_user_setting(layout, config.MODEL)
    )
    return get_expected_profile(setup, agent.name)[0] == agent.model and not (
        is_user_file or is_user_pin
    )


def is_user_setting(layout: Layout, key: files.Key) -> bool:
    """Return True if the user wrote the value of `key` in config.toml, so upgrades keep it."""
    try:
        value = config.get_string(files.read_toml(layout.get_absolute_path(CONFIG)), key)
        state = state_file.parse_state(files.read_text(layout.get_absolute_path(STATE)), None)
        shared_state = state.shared.get(CONFIG, SharedFileState(""))
    except (FileSystemError, ParseError, StateError):
        return True
    managed_value = config.get_string(files.parse_toml(shared_state.base, CONFIG), key)
    return value is not None and (
        value != managed_value or keys.format_key(key) in shared_state.user_owned
    )
