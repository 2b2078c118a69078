"""Define and validate the answers to the questions in copier.yml."""

from typing import Any

import msgspec

from scaffold.system.errors import UsageError

# Keyed by question name. The values are untyped because a fork may add questions of any type.
Answers = dict[str, Any]

DEFAULT = "default"  # As an option's value, it resets an answer to its default.

PER_AGENT_QUESTIONS = ("models", "efforts")
SET_QUESTIONS = ("disabled_rules",)  # Stored as sorted lists.
# The questions whose answers merge entry by entry.
KEYED_QUESTIONS = (*PER_AGENT_QUESTIONS, *SET_QUESTIONS, "added_roles", "optional_roles")
# The questions that describe one install. They belong to no layer of answers.
BOOKKEEPING_QUESTIONS = ("extends", "inherited", "own_answers", "left_alone")


class InvalidAnswerError(UsageError):
    def __init__(self, question: str, message: str) -> None:
        super().__init__(message)
        self.question = question


class AddedRole(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An added role that is given in full. Its file is managed like any other role's."""

    when: str
    instructions: str
    model: str | None = None
    effort: str | None = None
    read_only: bool = False


class BuiltInAnswers(msgspec.Struct, frozen=True):
    """The typed answers to the built-in questions.

    A missing answer is empty here, because copier.yml defines the defaults.
    """

    variant: str = ""
    parent: str = DEFAULT
    spark: bool = False
    guard: bool = False
    models: dict[str, str] = {}
    efforts: dict[str, str] = {}
    optional_roles: dict[str, bool] = {}
    added_roles: dict[str, str | AddedRole] = {}
    verify: list[str] = []
    max_workers: int = 0
    max_spawns: int = 0
    session_budget: float = 0.0
    disabled_rules: list[str] = []
    extends: str = ""
    inherited: Answers = {}
    own_answers: list[str] = []
    left_alone: list[str] = []


def parse_built_in_answers(answers: Answers, origin: str = "The answers") -> BuiltInAnswers:
    """Validate and convert `answers`. `origin` names their source in error messages."""
    try:
        built_in_answers = msgspec.convert(answers, BuiltInAnswers)
        msgspec.convert(built_in_answers.inherited, BuiltInAnswers)
    except msgspec.ValidationError as error:
        raise UsageError(f"{origin}: {error}. Correct that answer.") from None
    return built_in_answers


def normalize_number(number: float) -> float:
    """Return a whole `number` as an int, which MiniJinja and Jinja2 format identically."""
    return int(number) if number.is_integer() else number
