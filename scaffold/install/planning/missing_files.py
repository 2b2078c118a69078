"""Report each role and skill that the rules name and that no file defines."""

import posixpath
import re

from scaffold.codex import config
from scaffold.codex.layout import AGENTS, ROLES, get_role_path
from scaffold.formats import documents
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.setup.rendering import RenderedTemplate


def report_missing_files(builder: PlanBuilder) -> None:
    """Add an error to a check, or a note to any other command, which respects a deletion."""
    target = builder.target
    if target is None:
        return
    missing = _find_missing_roles(builder, target) | _find_missing_skills(builder, target)
    if not missing:
        return
    rule_paths = [AGENTS, *(path for path in target.owned_files if not path.startswith(ROLES))]
    rule_words = {
        word for path in rule_paths for word in re.findall(r"[\w-]+", builder.texts[path] or "")
    }
    if labels := [f"the {kind} {name}" for name, kind in missing.items() if name in rule_words]:
        messages = builder.errors if builder.request.command_spec.is_read_only else builder.notes
        messages.append(
            f"The rules name {', '.join(labels)}, which no file here defines. Run "
            f"{builder.layout.format_command('sync --restore')}, or edit the rules."
        )


def _find_missing_roles(builder: PlanBuilder, target: RenderedTemplate) -> dict[str, str]:
    """Return the missing roles. A personal role does not count, because a clone lacks it."""
    defined_names = {role.name for role in builder.local.unmanaged_roles}
    missing = {}
    for name in target.setup.roles:
        path = get_role_path(name)
        text = builder.texts.get(path)
        if name in defined_names or text == target.files.get(path):
            continue
        if path in builder.paths_with_markers:
            continue  # The conflict is reported instead.
        table = documents.parse_document_if_valid(path, text or "")
        if (config.get_string(table, ("name",)) or "").strip() != name:
            missing[name] = "role"
    return missing


def _find_missing_skills(builder: PlanBuilder, target: RenderedTemplate) -> dict[str, str]:
    return {
        posixpath.basename(posixpath.dirname(path)): "skill"
        for path in target.files
        if path.endswith("/SKILL.md") and not (builder.texts[path] or "").strip()
    }
