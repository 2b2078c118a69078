"""Merge the layers of answers by key: template defaults, `--extends`, the repository's own.

The answers file records the effective value of each question, so that rendering needs no merge.
An answer is the repository's own if it differs from the layers below it. `own_answers` lists the
keys of the own answers that do not differ.
"""

from collections.abc import Collection, Sequence
from enum import StrEnum
from functools import cache
from typing import Any

from scaffold.setup import bundled
from scaffold.setup.answers import (
    BOOKKEEPING_QUESTIONS,
    DEFAULT,
    KEYED_QUESTIONS,
    PER_AGENT_QUESTIONS,
    SET_QUESTIONS,
    Answers,
)
from scaffold.setup.model import PARENT
from scaffold.system.values import Value

# Keyed by "QUESTION", or by "QUESTION.NAME" for an entry of one of KEYED_QUESTIONS.
# An entry with the value None removes that entry from the layers below.
FlatAnswers = dict[str, Any]


class Layer(StrEnum):
    EXTENDS = "extends"
    REPOSITORY = "repository"


class LayeredAnswer(Value, frozen=True):
    key: str
    value: Any  # None for an entry that the repository removes.
    layer: Layer


class TeamAnswers(Value, frozen=True):
    """The source that `--extends` names, and the answers that were read from it."""

    source: str = ""
    answers: Answers = {}


def flatten_answers(answers: Answers) -> FlatAnswers:
    flat_answers: FlatAnswers = {}
    for question, value in answers.items():
        if question in KEYED_QUESTIONS and value != DEFAULT:
            entries = value if isinstance(value, dict) else dict.fromkeys(value, True)
            flat_answers |= {f"{question}.{name}": entry for name, entry in entries.items()}
        elif question not in BOOKKEEPING_QUESTIONS:
            flat_answers[question] = value
    return flat_answers


def nest_answers(flat_answers: FlatAnswers) -> Answers:
    """Group the entries of each keyed question into a mapping, including those that are None."""
    answers: Answers = {}
    for key, value in sorted(flat_answers.items()):
        question, _, name = key.partition(".")
        if question in KEYED_QUESTIONS:
            answers.setdefault(question, {})[name] = value
        else:
            answers[key] = value
    return answers


@cache
def get_default_answers() -> FlatAnswers:
    """Return the bundled template's defaults. Do not mutate the cached result."""
    questions = bundled.load_index().questionnaire.questions
    return flatten_answers({name: item.default for name, item in questions.items() if item.when})


def list_layered_answers(recorded: Answers) -> list[LayeredAnswer]:
    """Return each own or inherited answer in `recorded` with its layer, sorted by key."""
    own = find_own_answers(recorded)
    inherited = _select_inherited(recorded.get("inherited", {}), flatten_answers(recorded))
    return [
        LayeredAnswer(key, value, Layer.REPOSITORY if key in own else Layer.EXTENDS)
        for key, value in sorted((inherited | own).items())
    ]


def find_own_answers(recorded: Answers) -> FlatAnswers:
    """Return the repository's own layer of the effective answers `recorded`."""
    effective = flatten_answers(recorded)
    inherited = _select_inherited(recorded.get("inherited", {}), effective)
    lower_layers = get_default_answers() | inherited
    listed_keys = recorded.get("own_answers", ())
    return {
        key: effective.get(key)
        for key in (*effective, *inherited, *listed_keys)
        if (key in effective or "." in key)
        and (key in listed_keys or effective.get(key) != lower_layers.get(key))
    }


def _select_inherited(team_answers: Answers, upper_layer: FlatAnswers) -> FlatAnswers:
    """Flatten `team_answers`, without the model and effort of an agent that is not the team's.

    That is the parent if `upper_layer` names another one, and an added role that it lacks.
    """
    inherited = flatten_answers(team_answers)
    replaced_agents = [
        name
        for name in team_answers.get("added_roles", ())
        if upper_layer.get(f"added_roles.{name}") is None
    ]
    if upper_layer.get("parent", DEFAULT) != inherited.get("parent", DEFAULT):
        replaced_agents.append(PARENT)
    return _drop_keys(inherited, _list_agent_keys(replaced_agents))


def _list_agent_keys(names: Collection[str]) -> list[str]:
    return [f"{question}.{name}" for question in PER_AGENT_QUESTIONS for name in names]


def _drop_keys(flat_answers: FlatAnswers, keys: Collection[str]) -> FlatAnswers:
    """Return `flat_answers` without `keys`. A key that names a question covers its entries."""
    return {
        key: value
        for key, value in flat_answers.items()
        if key not in keys and key.partition(".")[0] not in keys
    }


def merge_layers(
    recorded: Answers, overrides: Sequence[Answers], team: TeamAnswers | None = None
) -> Answers:
    """Return the effective answers after each of `overrides` changes the repository's own layer.

    The value DEFAULT deletes an own answer. `team` replaces the recorded `--extends` layer.
    """
    recorded_team = TeamAnswers(recorded.get("extends", ""), recorded.get("inherited", {}))
    team = team or recorded_team
    own = find_own_answers(recorded)
    # These equal the bundled defaults. They are passed on, because a fork has its own defaults.
    defaults = _drop_keys(
        flatten_answers(recorded), {*own, *flatten_answers(recorded_team.answers)}
    )
    team_parent = team.answers.get("parent", DEFAULT)
    parent = own.get("parent", team_parent)
    for override in map(flatten_answers, overrides):
        undone_keys = {key for key, value in override.items() if value == DEFAULT}
        defaults, own = _drop_keys(defaults, undone_keys), _drop_keys(own, undone_keys)
        new_answers = {key: value for key, value in override.items() if value != DEFAULT}
        previous_parent, parent = parent, (own | new_answers).get("parent", team_parent)
        if parent != previous_parent:  # These keys applied to the previous parent.
            own = _drop_keys(own, _list_agent_keys([PARENT]))
        own |= new_answers
    return resolve_layers(recorded, defaults, team, own)


def resolve_layers(
    recorded: Answers, defaults: FlatAnswers, team: TeamAnswers, own: FlatAnswers
) -> Answers:
    """Return the effective answers of the three layers, which replace those of `recorded`."""
    inherited = _select_inherited(team.answers, flatten_answers(team.answers) | own)
    effective = defaults | inherited | own
    dropped_roles = [
        name
        for name in recorded.get("added_roles", ())
        if effective.get(f"added_roles.{name}") is None
    ]
    effective = _drop_keys(effective, _list_agent_keys(dropped_roles))
    answers: Answers = {question: {} for question in KEYED_QUESTIONS if question in recorded}
    answers |= nest_answers({key: value for key, value in effective.items() if value is not None})
    answers |= {key: list(answers[key]) for key in SET_QUESTIONS if key in answers}
    answers |= {key: recorded[key] for key in BOOKKEEPING_QUESTIONS if key in recorded}
    if not team.source and "extends" not in recorded:
        return answers
    lower_layers = get_default_answers() | inherited
    own_keys = [
        key
        for key, value in own.items()
        if team.source
        and key in effective
        and value == lower_layers.get(key)
        and (value is not None or not key.startswith("added_roles."))
    ]
    return answers | {
        "extends": team.source,
        "inherited": team.answers,
        "own_answers": sorted(own_keys),
    }
