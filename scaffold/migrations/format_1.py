"""Reconstruct the setup for format 1 of the answers file, which does not store one."""

from scaffold.codex import config
from scaffold.codex.layout import CONFIG, GUARD, HOOKS, ROLES
from scaffold.system import files
from scaffold.system.files import Table


def reconstruct_setup(rendered_files: dict[str, str], template_setup: Table) -> Table:
    """Return the setup that `rendered_files` imply. `template_setup` fills in missing values."""
    guard = files.parse_json(rendered_files.get(GUARD, "{}"), GUARD)
    roles = {}
    for path, text in rendered_files.items():
        if not path.startswith(f"{ROLES}/"):
            continue
        table = files.parse_toml(text, path)
        name = config.get_string(table, ("name",)) or path
        roles[name] = {
            **files.get_subtable(template_setup, "roles", name),
            **files.get_subtable(guard, "roles", name),
            "description": table.get("description", ""),
            "model": config.get_string(table, config.MODEL),
            "effort": config.get_string(table, config.EFFORT),
        }
    settings = files.parse_toml(rendered_files.get(CONFIG, ""), CONFIG)
    return template_setup | {
        "roles": roles,
        "enforces": [],
        "guard": HOOKS in rendered_files,
        "routed": bool(guard.get("routed")),
        "pins_parent": config.MODEL[0] in settings,
    }
