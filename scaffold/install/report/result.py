"""Define the result of an install request."""

from collections.abc import Mapping, Sequence

from scaffold.codex.layout import Layout
from scaffold.formats.merge_result import MergeConflict
from scaffold.install.change import FileChange
from scaffold.install.report.answer_changes import AnswerChange
from scaffold.install.report.effective_setup import EffectiveSetup
from scaffold.install.report.limits import Limits
from scaffold.setup.layers import LayeredAnswer
from scaffold.system.errors import Exit
from scaffold.system.values import Value


class InstallResult(Value, frozen=True):
    layout: Layout
    exit_code: Exit
    summary: str
    state: str = ""  # The result of `status` in a few words, for its table.
    before: str | None = None  # The variant before the run.
    after: str | None = None
    written: bool = False
    changes: Sequence[FileChange] = ()
    conflicts: Sequence[MergeConflict] = ()
    effects: Sequence[str] = ()  # The resulting changes in Codex's behaviour.
    notes: Sequence[str] = ()
    errors: Sequence[str] = ()  # The problems that make the exit code 1.
    next_steps: Sequence[str] = ()
    effective_setup: EffectiveSetup | None = None
    # Only `status` sets the next three.
    limits: Limits | None = None
    extends: str | None = None  # The source of the team's answers.
    layered_answers: Sequence[LayeredAnswer] = ()
    answer_changes: Sequence[AnswerChange] = ()
    # The installed and the target template's files. A dry run may print their lines.
    template_files: Sequence[Mapping[str, str]] = ()
