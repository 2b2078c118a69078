"""Describe the recorded answers that override the team file, and those that have no effect."""

import os
from collections.abc import Iterator

from scaffold.codex.layout import Layout, Level
from scaffold.install.report.answer_changes import format_answer
from scaffold.install.request import AnswerOverrides
from scaffold.setup import layers
from scaffold.setup.answers import PER_AGENT_QUESTIONS
from scaffold.setup.model import PARENT
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system import git


def describe_team_overrides(
    layout: Layout,
    overrides: AnswerOverrides,
    base: RenderedTemplate | None,
    target: RenderedTemplate,
) -> Iterator[str]:
    """Yield a note for each new value of the team file that an earlier own answer overrides."""
    old_team, team = base.answers.get("inherited") if base else {}, target.answers.get("inherited")
    if not team or team == old_team:
        return
    old_values, own = (
        layers.flatten_answers(old_team or {}),
        layers.find_own_answers(target.answers),
    )
    given_keys = {key for layer in overrides.layers for key in layers.flatten_answers(layer)}
    for key, value in sorted(layers.flatten_answers(team).items()):
        if value not in (old_values.get(key), own.get(key, value)) and key not in given_keys:
            yield (
                f"The team file has {key}: {format_answer(value)}, but your own answer "
                f"({format_answer(own[key])}) wins. To take the team's, run "
                f"{_format_inherit_command(layout, [key])}."
            )


def describe_local_team_file(
    layout: Layout, overrides: AnswerOverrides, target: RenderedTemplate
) -> Iterator[str]:
    """Yield a note if `overrides` name a team file that a clone of the repository lacks."""
    source = target.answers.get("extends")
    if not source or overrides.extends is None or layout.level is Level.USER:
        return
    from scaffold.setup import team_file

    path = os.path.normpath(os.path.join(layout.root, os.path.expanduser(source)))
    directory = os.path.join(git.find_root(layout.root) or layout.root, "")
    if not team_file.is_git_source(source) and not path.startswith(directory):
        yield (
            "The team file is outside this repository, so `upgrade` fails in a clone that lacks "
            "it. For teammates and CI, pass --extends a git URL."
        )


def describe_unused_answers(layout: Layout, template: RenderedTemplate) -> Iterator[str]:
    """Yield a note if an own answer names a role that the setup of `template` does not have."""
    setup, answers = template.setup, template.answers
    names = {PARENT, *setup.roles, *setup.tiers, *setup.families}
    keys = [
        f"{question}.{name}"
        for question in (*PER_AGENT_QUESTIONS, "optional_roles")
        for name, value in answers.get(question, {}).items()
        if value and name not in names
    ]
    if keys and (keys := sorted(layers.find_own_answers(answers).keys() & keys)):
        yield (
            f"No effect in {setup.short_name}, which has no such role here: {', '.join(keys)}. "
            "An answer applies again if its role returns. To delete it, run "
            f"{_format_inherit_command(layout, keys)}."
        )


def _format_inherit_command(layout: Layout, keys: list[str]) -> str:
    return layout.format_command(" ".join(["upgrade", *(f"--inherit {key}" for key in keys)]))
