"""Measure the managed text that Codex sends with every prompt, excluding Codex's own markup."""

from scaffold.codex.layout import AGENTS, SKILLS, get_role_path
from scaffold.doctor import instructions, skills
from scaffold.doctor.check_context import CheckContext
from scaffold.system import files
from scaffold.system.errors import ParseError
from scaffold.system.files import Table


def measure_prompt_bytes(context: CheckContext) -> dict[str, int]:
    """Return the sizes in bytes of the block, the skill and role listings, and their total."""
    skill_fields = [
        field
        for path in context.skill_paths
        if path.startswith(f"{SKILLS}/")
        for field in _get_listed_fields(skills.parse_front_matter(context.read_text(path)))
        # Some versions of Codex omit a skill's description.
        if context.probe_result is None or field in context.probe_result.prompt
    ]
    role_fields = [
        field
        for name in context.installed.setup.roles
        for field in _get_listed_fields(context.read_toml(get_role_path(name)))
    ]
    texts = {
        "block": _read_block(context),
        "skills": "".join(skill_fields),
        "roles": "".join(role_fields),
    }
    sizes = {kind: len(files.encode_text(text)) for kind, text in texts.items()}
    return sizes | {"total": sum(sizes.values())}


def _read_block(context: CheckContext) -> str:
    text = context.read_text(AGENTS)
    try:
        span = instructions.find_block(context, text)
    except ParseError:
        return ""
    return span.extract_text(text) if span else ""


def _get_listed_fields(entry: Table) -> list[str]:
    return [str(entry.get(key, "")) for key in ("name", "description")]
