"""Define the result of rendering a template, which the state files store."""

from functools import cached_property

import msgspec
from msgspec import Struct

from scaffold.codex.layout import SHARED, get_role_path
from scaffold.setup import answers
from scaffold.setup.answers import Answers, BuiltInAnswers
from scaffold.setup.model import Setup
from scaffold.system.digests import compute_digest
from scaffold.system.values import Value


class TemplateRevision(Struct, frozen=True):
    """The commit and source of a template. Each is None if unknown."""

    commit: str | None = None  # In the format of `git describe`.
    source: str | None = None


class RenderedTemplate(Value, frozen=True, dict=True):
    answers: Answers
    setup: Setup
    files: dict[str, str]  # Each file's text, by its path in a project.
    release: str
    revision: TemplateRevision

    @cached_property
    def built_in_answers(self) -> BuiltInAnswers:
        return answers.parse_built_in_answers(self.answers)

    @cached_property
    def role_stubs(self) -> dict[str, str]:
        """The initial file of each added role, by path. It is user-owned once written."""
        added_role_paths = (
            get_role_path(name) for name, role in self.setup.roles.items() if role.added
        )
        return {path: self.files[path] for path in added_role_paths if path in self.files}

    @cached_property
    def owned_files(self) -> dict[str, str]:
        """The files that the template owns entirely, by path."""
        excluded_paths = {*SHARED, *self.role_stubs}
        return {path: text for path, text in self.files.items() if path not in excluded_paths}

    def replace_answers(self, **overrides: object) -> "RenderedTemplate":
        """Return a copy with `overrides` applied. They must not affect the rendered files."""
        return self.updated(answers=self.answers | overrides)

    def compute_digest(self) -> str:
        """Return a digest of the answers and files, independent of the template revision."""
        content = (self.answers, self.files)
        return compute_digest(msgspec.json.encode(content, order="deterministic"))
