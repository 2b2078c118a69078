"""Create task files from templates, and write them where a worker can read them."""

import itertools
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from scaffold.codex import layout
from scaffold.codex.layout import WORKERS
from scaffold.setup import installed
from scaffold.system import files, paths, staging
from scaffold.system.errors import FileSystemError, UsageError, format_unknown_name

TEMPLATES = ".claude/skills/lead-codex/templates"
DIRECTORY = ".orchestrator-tasks"

_PLACEHOLDER = re.compile(r"(?<!\w)<\w[^<>=]*>")
_INLINE_CODE = re.compile(r"`[^`\n]*`")


class TaskFile(NamedTuple):
    path: str
    text: str


def load_templates(directory: str) -> dict[str, str]:
    """Return the task templates by kind. The project's templates override the bundled ones."""
    texts = {
        Path(path).stem: text
        for path, text in installed.find_template_by_file(WORKERS, directory).files.items()
        if path.startswith(TEMPLATES)
    }
    if project := layout.find_project_containing(TEMPLATES, directory):
        for path in Path(project.get_absolute_path(TEMPLATES)).glob("*.md"):
            texts[path.stem.lower()] = files.read_text(str(path)) or ""
    return texts


def create_task(kind: str, path: str | None) -> TaskFile:
    """Create a task file from the template `kind`, at `path` or else in the task directory."""
    templates_by_kind = load_templates(".")
    if (text := templates_by_kind.get(kind.lower())) is None:
        raise UsageError(format_unknown_name("task template", kind, sorted(templates_by_kind)))
    if path is None:
        return TaskFile(add_task_file(layout.find_default_project().root, kind.lower(), text), text)
    try:
        staging.create_file(path, text)
    except FileExistsError:
        raise FileSystemError(f"{path} exists. Choose another name.") from None
    return TaskFile(path, text)


def add_task_file(directory: str, stem: str, text: str) -> str:
    """Write `text` to a new file in the git-ignored task directory, and return its path."""
    task_directory = os.path.join(directory, DIRECTORY)
    if not paths.is_inside(os.path.realpath(task_directory), directory):
        raise FileSystemError(
            f"{task_directory} links to a path outside {directory}. Replace it with a directory."
        )
    staging.make_ignored_directory(task_directory)
    numbers = itertools.count(1)
    while True:
        path = os.path.join(task_directory, f"{stem}-{next(numbers)}.md")
        try:
            staging.create_file(path, text)
        except FileExistsError:
            continue
        return path


def read_task(name: str, directory: str, project: str) -> TaskFile:
    """Read and validate the task file `name`.

    A relative `name` is resolved against the current directory first, then against `directory`.
    """
    path = os.path.realpath(name if os.path.exists(name) else os.path.join(directory, name))
    text = None if os.path.isdir(path) else files.read_text(path)
    if text is None:
        raise UsageError(
            f"There is no task file {name}. `orchestrator workers task KIND` makes one."
        )
    if not text.removeprefix(files.BOM).strip():
        raise UsageError(f"{name} is empty. Write the task in it.")
    if unfilled := _find_unfilled_placeholders(text, project):
        raise UsageError(
            f"{name} still has placeholders: {', '.join(unfilled)}. "
            "Fill in or delete each, then launch again."
        )
    return TaskFile(path, text)


def _find_unfilled_placeholders(text: str, project: str) -> list[str]:
    """Return the template placeholders that remain in `text`.

    Other bracketed text, such as <b> or Map<String, Integer>, is valid in a task.
    """
    placeholders = _find_placeholders(text)
    if not placeholders:
        return []
    template_placeholders = {
        placeholder
        for template in load_templates(project).values()
        for placeholder in _find_placeholders(template)
    }
    return [
        placeholder
        for placeholder in dict.fromkeys(placeholders)
        if placeholder in template_placeholders
    ]


def _find_placeholders(text: str) -> list[str]:
    """Return the multi-word phrases in angle brackets outside inline code, ignoring line wraps."""
    prose = " ".join(_INLINE_CODE.sub("", text).split())
    return [match for match in _PLACEHOLDER.findall(prose) if " " in match]


def build_prompt(path: str, directory: str) -> str:
    """Return the one-line prompt for the task file `path`.

    `usage` identifies a worker in Orca by this prompt, because the TUI has no --thread-source.
    """
    name = paths.make_relative(path, directory)
    quoted = json.dumps(name, ensure_ascii=not name.isprintable())
    return f"Read the task file {quoted} and carry it out."
