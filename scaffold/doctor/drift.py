"""For `--strict`: check that every model and effort in the files equals the one in the answers."""

from collections.abc import Iterator

from scaffold.codex import config
from scaffold.codex.layout import CONFIG, ROUTING, WORKERS, get_role_path
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.finding import Finding, FindingCode
from scaffold.formats import keys
from scaffold.system import files
from scaffold.system.files import Key

_CONFIG_KEYS = (config.MODEL, config.EFFORT, config.SPAWN_MODEL, config.SPAWN_EFFORT)


def check_drift(context: CheckContext) -> Iterator[Finding]:
    for template_path, path, key in _iter_profile_keys(context):
        rendered = files.parse_toml(context.installed.files.get(template_path, ""), template_path)
        expected = config.get_string(rendered, key)
        actual = config.get_string(context.read_toml(path), key)
        # config.toml is shared with the user, and other checks report a key that it lacks.
        if actual == expected or (path == CONFIG and None in (actual, expected)):
            continue
        cause = (
            f"`{keys.format_key(key)}` is {actual or 'missing'}, "
            f"but the answers give {expected or 'none'}."
        )
        edit = f'Set it to "{expected}"' if expected else "Delete it"
        upgrade_command = context.layout.format_command("upgrade")
        fix = f"{edit}, or record the change with --model or --effort of {upgrade_command}."
        yield Finding(FindingCode.ANSWERS_DIFFER, context.format_path(path), cause, fix)


def _iter_profile_keys(context: CheckContext) -> Iterator[tuple[str, str, Key]]:
    """Yield the template path, the actual path and the key of each model and effort setting."""
    installed, answers = context.installed, context.installed.built_in_answers
    for key in _CONFIG_KEYS:
        yield CONFIG, CONFIG, key
    for agent in context.effective_setup.roles:
        if agent.file in (None, CONFIG) or not context.read_toml(str(agent.file)):
            continue  # The role check reports it.
        is_user_owned = installed.setup.roles[agent.name].added
        for key, overrides in ((config.MODEL, answers.models), (config.EFFORT, answers.efforts)):
            if not is_user_owned or agent.name in overrides:
                yield get_role_path(agent.name), str(agent.file), key
    for path in (ROUTING, WORKERS):
        if path in installed.files and context.read_toml(path):
            for key in keys.flatten_table(files.parse_toml(installed.files[path], path)):
                if key[0] == "families" or key[-1].startswith(("model", "effort")):
                    yield path, path, key
