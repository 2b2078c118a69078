"""Define the request that a command passes to the installer."""

from enum import Enum, auto

from scaffold.formats.merge_result import ConflictResolution
from scaffold.setup.answers import DEFAULT, Answers
from scaffold.system.values import Value


class TargetVersion(Enum):
    """Select the template version that the files must match after the run."""

    NEWEST = auto()  # The output of the newest template.
    RECORDED = auto()  # The version recorded in the answers file.
    NONE = auto()


class CommandSpec(Value, frozen=True):
    """Hold the behaviour that differs between the commands."""

    verb: str
    past_tense: str
    target_version: TargetVersion
    installs: bool = False  # Requires no existing install, and restores a missing block.
    is_read_only: bool = False  # Writes nothing, stays offline, and reports a status.
    upgrades_legacy_variant: bool = False  # Upgrades a preserved variant to its successor.
    reads_team_file: bool = False  # Reads the recorded source of `--extends` again.
    always_checks_gitignore: bool = False  # Runs the check even if no file is added.

    @property
    def reinfers_answers(self) -> bool:
        """Return True if the command may infer recorded answers again, such as `parent`."""
        return self.target_version is TargetVersion.NEWEST and not self.is_read_only


INIT = CommandSpec(
    "install", "Installed", TargetVersion.NEWEST, installs=True, always_checks_gitignore=True
)
UPGRADE = CommandSpec(
    "upgrade", "Upgraded", TargetVersion.NEWEST, upgrades_legacy_variant=True, reads_team_file=True
)
SYNC = CommandSpec("sync", "Synced", TargetVersion.RECORDED, always_checks_gitignore=True)
STATUS = CommandSpec("check", "Checked", TargetVersion.NEWEST, is_read_only=True)
REMOVE = CommandSpec("remove", "Removed", TargetVersion.NONE)
SESSION = CommandSpec("render", "Rendered", TargetVersion.RECORDED, is_read_only=True)


class AnswerOverrides(Value, frozen=True):
    """Hold the answers passed to this run. Each field overrides the fields above it."""

    extends: str | None = None  # The source of the team's answers, as the user typed it.
    from_preset: Answers = {}
    from_file: Answers = {}
    options: Answers = {}
    # The entries to set in keyed answers. The value DEFAULT undoes the repository's own entry,
    # and None also removes an inherited one.
    entries: dict[str, Answers] = {}
    is_solo: bool = False  # The preset that has no setup. It excludes every other field.

    @property
    def layers(self) -> list[Answers]:
        return [self.from_preset, self.from_file, self.options, self.entries]

    @property
    def questions(self) -> set[str]:
        questions = {question for layer in self.layers for question in layer}
        return questions if self.extends is None else {"extends", *questions}

    def get_mapping(self, question: str) -> dict[str, str]:
        """Return the entries that this run sets in `question`, or undoes with DEFAULT."""
        entries: Answers = {}
        for layer in self.layers:
            entries |= layer[question] if isinstance(layer.get(question), dict) else {}
        return {name: value for name, value in entries.items() if value is not None}

    def get_requested_answers(self) -> Answers:
        """Return the answers that this run sets as a whole, without those that it undoes."""
        answers = self.from_preset | self.from_file | self.options
        return {question: value for question, value in answers.items() if value != DEFAULT}


class InstallRequest(Value, frozen=True):
    command_spec: CommandSpec
    overrides: AnswerOverrides = AnswerOverrides()
    template: str | None = None
    ref: str | None = None
    latest_models: bool = False
    resolve: ConflictResolution | None = None
    restore: bool = False  # Restore content that the user deleted.
    reset_paths: tuple[str, ...] = ()  # The files to overwrite with the template's text.
    merge_commits: tuple[str, str] | None = None  # The revisions OURS and THEIRS of a git merge.
    merge_base: str | None = None  # Their ancestor, if it is not git's merge base.
    keep_recorded: bool = False  # Resolve a git merge with the answers that are recorded now.
    dry_run: bool = False
    check: bool = False  # Exit with code 1 if the plan changes anything. Requires `dry_run`.

    @property
    def writes(self) -> bool:
        return not self.dry_run and not self.command_spec.is_read_only
