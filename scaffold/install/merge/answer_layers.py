"""Split the answers of a merge's sides into layers, so that each layer merges separately."""

from scaffold.install.merge.merge_sides import MergeInputs
from scaffold.setup import layers
from scaffold.setup.answers import BOOKKEEPING_QUESTIONS, KEYED_QUESTIONS, Answers
from scaffold.setup.layers import FlatAnswers, TeamAnswers


def extract_own_layers(sides: MergeInputs[Answers], manual: Answers | None) -> list[Answers]:
    """Return the own layer of each of `sides`, nested by question.

    An answer that the user resolved in the working file `manual` replaces that of both branches.
    """
    own_layers = list(map(layers.find_own_answers, sides))
    if manual is not None:
        _apply_manual_answers(sides, manual, own_layers)
    return [
        {question: {} for question in KEYED_QUESTIONS} | layers.nest_answers(own)
        for own in own_layers
    ]


def _apply_manual_answers(
    sides: MergeInputs[Answers], manual: Answers, own_layers: list[FlatAnswers]
) -> None:
    """Change the branches' `own_layers` for each value in `manual` that git cannot have merged."""
    ancestor, mine, theirs, edited = map(layers.flatten_answers, (*sides, manual))
    manual_own = layers.find_own_answers(manual)
    for key in mine | theirs | edited:
        values = (mine.get(key), theirs.get(key))
        if edited.get(key) not in values:
            source = manual_own
        elif ancestor.get(key) not in values and values[0] != values[1]:
            source = own_layers[1 + values.index(edited.get(key))]
        else:
            continue
        resolved = {key: source[key]} if key in source else {}
        for own in own_layers[1:]:
            own.pop(key, None)
            own |= resolved


def extract_bookkeeping(answers: Answers) -> Answers:
    """Return the bookkeeping answers, except `own_answers`, which follows from the layers."""
    return {key: answers[key] for key in BOOKKEEPING_QUESTIONS if key != "own_answers"}


def combine_layers(bookkeeping: Answers, own: Answers) -> Answers:
    """Return the effective answers for the merged `bookkeeping` answers and own layer."""
    team = TeamAnswers(bookkeeping["extends"], bookkeeping["inherited"])
    recorded: Answers = {question: {} for question in KEYED_QUESTIONS} | bookkeeping
    defaults = layers.get_default_answers()
    return layers.resolve_layers(recorded, defaults, team, layers.flatten_answers(own))
