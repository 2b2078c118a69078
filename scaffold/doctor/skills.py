"""Check that Codex loads the managed skills."""

import glob
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from scaffold.codex.layout import SKILLS, Layout
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.finding import Finding, FindingCode, create_note
from scaffold.formats import documents
from scaffold.setup import yaml_text
from scaffold.system import files
from scaffold.system.errors import FileSystemError, ParseError
from scaffold.system.files import Table


class _SkillProblem(NamedTuple):
    cause: str
    fix: str


def check_skills(context: CheckContext) -> Iterator[Finding]:
    for path in context.skill_paths:
        if problem := _find_skill_problem(context, path):
            yield Finding(
                FindingCode.SKILL_NOT_LOADED, context.format_path(path), problem.cause, problem.fix
            )
        elif path.startswith(f"{SKILLS}/"):
            yield from _check_duplicates(context, path)


def parse_front_matter(text: str) -> Table:
    """Return the YAML front matter of `text`, or an empty table if it is missing or invalid."""
    match = re.match(r"---[ \t]*\r?\n(.*?)\n---[ \t]*\r?(\n|$)", text, re.DOTALL)
    try:
        data = yaml_text.parse_yaml(match[1], "It") if match else None
    except ParseError:
        return {}
    return data if isinstance(data, dict) else {}


def _check_duplicates(context: CheckContext, path: str) -> Iterator[Finding]:
    name = parse_front_matter(context.read_text(path)).get("name")
    own_layouts = [context.layout]
    if not context.files_only:
        own_layouts.append(Layout.from_user_home())  # The report says which setup is in effect.
    own_locations = {
        os.path.realpath(layout.get_absolute_path(path))
        for layout in own_layouts
        if layout.is_installed()
    }
    for location, other_name in _list_skill_names(context).items():
        if name and other_name == name and location not in own_locations:
            cause = (
                f"It is named {name}, as {context.format_path(path)} is. "
                "Codex lists both, so the parent may follow either."
            )
            display_path = context.scope_loader.format_location(location)
            yield create_note(
                FindingCode.SKILL_DUPLICATED, display_path, cause, "Rename or delete this one."
            )


def _list_skill_names(context: CheckContext) -> dict[str, str]:
    """Return the name of each skill by its real path: those Codex loads, or else the install's."""
    if context.probe_result:
        return context.probe_result.enabled_skills
    skill_paths = [
        f"{directory}/{name}"
        for directory in (SKILLS, ".codex/skills")
        for name in glob.glob(
            "**/SKILL.md", root_dir=context.layout.get_absolute_path(directory), recursive=True
        )
    ]
    return {
        os.path.realpath(context.layout.get_absolute_path(path)): str(
            parse_front_matter(context.read_text(path)).get("name")
        )
        for path in sorted(skill_paths)
    }


def _find_skill_problem(context: CheckContext, path: str) -> _SkillProblem | None:
    location = context.layout.get_absolute_path(path)
    if os.path.islink(location):
        return _SkillProblem(
            "Codex skips a SKILL.md that is a symlink.", "Replace the link with a copy."
        )
    try:
        text = files.read_text(location)
    except (FileSystemError, ParseError) as error:
        return _SkillProblem(str(error), "Make it a text file in UTF-8.")
    if text is None:
        return _SkillProblem("It is missing.", context.restore_hint)
    if text.startswith(files.BOM):
        return _SkillProblem("It starts with a byte order mark.", "Save it as UTF-8 without one.")
    if documents.repair_front_matter(path, context.installed.files[path], text) != text:
        fix = f"Run {context.layout.format_command('sync')}, and keep the formatter off this file."
        return _SkillProblem("A formatter destroyed its front matter, so Codex skips it.", fix)

    front_matter_hint = (
        "Start the file with front matter between --- lines that has a `description`."
    )
    probe_result = context.probe_result
    # Codex loads no other path.
    if probe_result is None or not path.startswith(f"{SKILLS}/"):
        has_description = bool(parse_front_matter(text).get("description"))
        return (
            None
            if has_description
            else _SkillProblem("Its front matter is missing or invalid.", front_matter_hint)
        )
    real_path = os.path.realpath(location)
    if reason := probe_result.skill_errors.get(real_path):
        return _SkillProblem(f"Codex rejects it: {reason}.", front_matter_hint)
    if real_path not in probe_result.enabled_skills:
        fix = "Delete its [[skills.config]] entry from your config."
        return _SkillProblem("It is disabled in Codex.", fix)
    return None
