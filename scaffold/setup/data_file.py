"""Parse a YAML file of answers: a data file, a preset, or the file that `--extends` names."""

from functools import lru_cache
from typing import Any

from scaffold.setup import answers, document_cache, yaml_text
from scaffold.setup.answers import BOOKKEEPING_QUESTIONS, DEFAULT, KEYED_QUESTIONS, Answers
from scaffold.system import debug, files
from scaffold.system.errors import ConfigError, UsageError


def read_document(path: str, kind: str, *, use_cache: bool = False) -> dict[Any, Any]:
    """Return the mapping in the file `path`. `kind` names the file's purpose in error messages."""
    debug.log_debug("read config: %s", path)
    text = files.read_text(path)
    if text is None:
        raise UsageError(f"There is no {kind} {path}. Check the path.")
    if use_cache:
        return document_cache.parse_cached(parse_document, text, path)
    return parse_document(text, path)


@lru_cache(maxsize=8)  # The repositories in a batch mostly have the same team file.
def parse_document(text: str, origin: str) -> dict[Any, Any]:
    """Return the mapping in `text`. Do not mutate the cached result."""
    document = yaml_text.parse_yaml(text, origin) or {}
    if not isinstance(document, dict):
        raise ConfigError(f"{origin} must map questions to answers, as in `guard: true`. Fix it.")
    yaml_text.check_unique_keys(text, origin)
    return document


def extract_answers(document: dict[Any, Any], origin: str) -> Answers:
    """Return the validated answers in `document`. A project's answers file is valid input too."""
    file_answers = {
        str(question): _normalize_answer(question, value)
        for question, value in document.items()
        if value is not None
        and not str(question).startswith("_")
        and question not in BOOKKEEPING_QUESTIONS
    }
    # An empty file is more likely truncated than meant, and would undo or migrate a setup.
    if not file_answers:
        raise ConfigError(f"{origin} contains no answers. Add one, such as `guard: true`.")
    budget = file_answers.get("session_budget")
    if isinstance(budget, float) and not abs(budget) < float("inf"):
        raise ConfigError(
            f"{origin}: session_budget must be from 0.01 to 1,000,000 USD, not {budget}."
        )
    answers.parse_built_in_answers(drop_undo_values(file_answers), origin)
    return file_answers


def drop_undo_values(file_answers: Answers) -> Answers:
    """Return `file_answers` without the values that only undo an answer: DEFAULT and None."""
    return {
        question: {name: entry for name, entry in value.items() if entry not in (None, DEFAULT)}
        if question in KEYED_QUESTIONS and isinstance(value, dict)
        else value
        for question, value in file_answers.items()
        if value != DEFAULT
    }


def _normalize_answer(question: str, value: object) -> object:
    """Convert `value` to its stored form. A file may use the command-line spelling."""
    if question == "parent" and isinstance(value, str):
        return value.lower()
    if question == "efforts" and isinstance(value, dict):
        return {
            name: level.lower() if isinstance(level, str) else level
            for name, level in value.items()
        }
    if question == "optional_roles" and isinstance(value, list):
        return dict.fromkeys(map(str, value), True)
    if question == "session_budget" and isinstance(value, float):
        return answers.normalize_number(value)
    return value
