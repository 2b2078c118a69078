"""Translate a session's setup into Codex options, which take precedence over every config file."""

import json
import os
import re
from collections.abc import Iterator

from scaffold.codex import config, providers, roles, user_catalog
from scaffold.codex.cli_options import OptionBuilder, build_config_options
from scaffold.codex.effective_config import EffectiveConfig
from scaffold.codex.layout import AGENTS, CONFIG, SKILLS, get_role_path
from scaffold.formats import keys
from scaffold.hook.policy import SESSION_SETUP_VARIABLE
from scaffold.session import session_files
from scaffold.session.codex_arguments import CodexArguments
from scaffold.session.session_setup import SessionSetup
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system import files
from scaffold.system.files import Key, Table
from scaffold.system.values import Value

_INSTRUCTIONS_KEY = "developer_instructions"
_PROJECT_PATH = r"`(\.(?:agents|codex)/[^`]*)`(?: \(from the repository root\))?"
_MODE_HINT_KEY = (*config.MULTI_AGENT, "multi_agent_mode_hint_text")
_SKILLS_KEY = ("skills", "config")
_ENABLED_KEY = (*config.MULTI_AGENT, "enabled")
# An override replaces a whole value, so these repeat values from the user's config.
_PRIVATE_KEYS = ((_INSTRUCTIONS_KEY,), _MODE_HINT_KEY, _SKILLS_KEY, _ENABLED_KEY)
_SOLO_INSTRUCTIONS = (
    "This session has no subagents. Do all of the work yourself, and ignore the delegation rules "
    "between the orchestrator markers in any AGENTS.md."
)


class CodexInvocation(Value, frozen=True):
    arguments: list[str]
    environment: dict[str, str]  # The variables to add.
    warning: str | None = None
    private_arguments: list[str] = []  # Those of `arguments` that must not be printed.


def build_invocation(
    session: SessionSetup,
    arguments: CodexArguments,
    builder: OptionBuilder,
    *,
    has_installed_block: bool = True,
) -> CodexInvocation:
    """Write the files of `session`, and return `arguments` with the options that select them.

    `has_installed_block` is False if the caller has removed the block from every AGENTS.md.
    """
    texts = session_files.build_session_files(session)
    directory = session_files.write_session_directory(texts)
    options, model = _select_parent(session, arguments, builder)
    settings = dict(_hide_installed_skills(session))
    instructions = [
        arguments.get_config_string(_INSTRUCTIONS_KEY)
        or session.effective_config.get_string((_INSTRUCTIONS_KEY,))
    ]
    if rendered := session.rendered:
        instructions += [
            _format_preamble(rendered, model),
            _relocate_paths(texts[AGENTS], directory),
        ]
        if arguments.continues_thread:
            # Codex sends `developer_instructions` only when a thread starts, or is compacted.
            user_hint = session.effective_config.get_string(_MODE_HINT_KEY)
            settings[_MODE_HINT_KEY] = "\n\n".join(filter(None, [user_hint, *instructions[1:]]))
        settings |= _declare_roles(session, rendered, directory)
        settings |= _select_settings(session, rendered)
    else:
        instructions += [_SOLO_INSTRUCTIONS] if has_installed_block else []
        if arguments.has_exec_subcommand:  # Those reject `--no-subagents`.
            builder = OptionBuilder(builder.supported_options - {"--no-subagents"})
        options += builder.build_no_spawn_options()
    if any(instructions):
        settings[(_INSTRUCTIONS_KEY,)] = "\n\n".join(filter(None, instructions))
    options += format_overrides(settings)
    # The shared daemon would run the hooks with its own environment.
    is_daemon_possible = arguments.opens_terminal_interface and "--no-daemon" in (
        builder.supported_options
    )
    if is_daemon_possible and arguments.get_option("--no-daemon") is None:
        options.append("--no-daemon")
    return CodexInvocation(
        arguments.insert_options(options, replaced_key=_INSTRUCTIONS_KEY),
        {SESSION_SETUP_VARIABLE: directory},
        private_arguments=[
            _format_setting(key, settings[key]) for key in _PRIVATE_KEYS if key in settings
        ],
    )


def format_overrides(settings: dict[Key, object]) -> list[str]:
    """Return a `-c` option for each of `settings`. No part of a key may contain a dot."""
    return build_config_options(*(_format_setting(key, value) for key, value in settings.items()))


def _format_setting(key: Key, value: object) -> str:
    return f"{keys.format_key(key)}={_format_value(value)}"


def _format_value(value: object) -> str:
    """Return `value` as one line of TOML, without the % that a Windows batch file would expand."""
    if isinstance(value, dict):
        pairs = (f"{_format_value(name)}={_format_value(item)}" for name, item in value.items())
        return f"{{{','.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{','.join(map(_format_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("%", r"\u0025").replace("\x7f", r"\u007f")


def _select_parent(
    session: SessionSetup, arguments: CodexArguments, builder: OptionBuilder
) -> tuple[list[str], str | None]:
    """Return the options that select the parent, and its model. The user's arguments win."""
    model = arguments.get_option("--model") or arguments.get_config_string(*config.MODEL)
    effort = arguments.get_option("--effort") or arguments.get_config_string(*config.EFFORT)
    get_string = session.effective_config.get_string
    options = []
    if profile := session.parent_profile:
        options += [] if model else ["--model", profile.model]
        if not effort and profile.effort != get_string(config.EFFORT):
            options += builder.build_effort_options(profile.effort)
        model = model or profile.model
    return options, model or get_string(config.MODEL)


def _format_preamble(rendered: RenderedTemplate, model: str | None) -> str:
    sentences = [f"The active model is {model}."] if model else []
    sentences.append(
        "The rules below apply to this session. They replace the rules between the orchestrator "
        "markers in any AGENTS.md, the skill that those name, and any earlier rules of this kind."
    )
    if role_names := ", ".join(rendered.setup.roles):
        sentences.append(f"This session's roles are: {role_names}.")
    return " ".join(sentences)


def _relocate_paths(rules: str, directory: str) -> str:
    """Return `rules` with each path that the session supplies made absolute, in `directory`."""

    def relocate(match: re.Match[str]) -> str:
        location = os.path.join(directory, *match[1].split("/"))
        return f"`{location}`" if os.path.exists(location) else match[0]

    return re.sub(_PROJECT_PATH, relocate, rules).strip()


def _hide_installed_skills(session: SessionSetup) -> Iterator[tuple[Key, object]]:
    """Yield the setting that hides the skills of the installed setup, if it has any."""
    names = [
        path.split("/")[-2]
        for path in (session.installed.owned_files if session.installed else ())
        if path.startswith(f"{SKILLS}/") and path.endswith("/SKILL.md")
    ]
    if names:
        user_entries = session.effective_config.get_value(_SKILLS_KEY) or []
        yield _SKILLS_KEY, [*user_entries, *({"name": name, "enabled": False} for name in names)]


def _declare_roles(
    session: SessionSetup, rendered: RenderedTemplate, directory: str
) -> dict[Key, object]:
    return {
        ("agents", name, "config_file"): os.path.join(directory, *get_role_path(name).split("/"))
        for name in session_files.list_session_roles(session, rendered)
    }


def _select_settings(session: SessionSetup, rendered: RenderedTemplate) -> dict[Key, object]:
    """Return the config.toml values of `rendered` that are safe and not yet in effect."""
    effective_config = session.effective_config
    target, base = (
        files.parse_toml(template.files.get(CONFIG, "") if template else "", CONFIG)
        for template in (rendered, session.installed)
    )
    selected_keys: list[Key] = []
    if "max_workers" in session.overrides.questions:
        is_overridden = effective_config.get_value(config.MAX_THREADS_OVERRIDE) is not None
        if is_overridden and (limit := rendered.built_in_answers.max_workers):
            target = keys.apply_key_edits(target, {config.MAX_THREADS_OVERRIDE: limit + 1})
        selected_keys += [config.MAX_THREADS, config.MAX_THREADS_OVERRIDE]
    spawn_keys = (config.SPAWN_MODEL, config.SPAWN_EFFORT)
    if _is_group_replaceable(effective_config, spawn_keys, base, target) and _is_spawn_model_safe(
        effective_config, rendered, config.get_string(target, config.SPAWN_MODEL)
    ):
        selected_keys += spawn_keys
    if _is_group_replaceable(effective_config, config.WAIT_TIMEOUTS, base, target):
        # Setting a wait would replace `multi_agent_v2 = true` with a table.
        if (is_enabled := effective_config.get_value(_ENABLED_KEY)) is not None:
            target = keys.apply_key_edits(target, {_ENABLED_KEY: is_enabled})
        selected_keys += [*config.WAIT_TIMEOUTS, _ENABLED_KEY]
    target_values = keys.flatten_table(target)
    return {key: target_values[key] for key in selected_keys if key in target_values}


def _is_group_replaceable(
    effective_config: EffectiveConfig, group: tuple[Key, ...], base: Table, target: Table
) -> bool:
    """Return True if `target` changes `group`, and the user has set none of its keys."""
    for key in group:
        origin = effective_config.get_origin(key)
        is_set = origin is not None and origin.kind != "default"
        if is_set and effective_config.get_value(key) != keys.get_value(base, key):
            return False
    return any(effective_config.get_value(key) != keys.get_value(target, key) for key in group)


def _is_spawn_model_safe(
    effective_config: EffectiveConfig, rendered: RenderedTemplate, slug: str | None
) -> bool:
    """Return True if Codex lists `slug`, and no role of the user's would move to it."""
    if slug is None:
        return False
    for layout in effective_config.role_layouts:
        for role in roles.find_roles(layout):
            if role.name not in rendered.setup.roles and not (role.model and role.effort):
                return False
    catalog = user_catalog.get_catalog(effective_config) or {}
    return slug in catalog and not providers.has_unlisted_models(effective_config, catalog)
