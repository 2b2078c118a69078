"""Compute the effective answers of a request from the recorded ones and its overrides."""

import os

from scaffold.codex.layout import Layout
from scaffold.install.request import AnswerOverrides, InstallRequest
from scaffold.setup import layers
from scaffold.setup.answers import DEFAULT, Answers
from scaffold.setup.layers import FlatAnswers, TeamAnswers
from scaffold.setup.rendering import RenderedTemplate


def resolve_answers(
    layout: Layout,
    request: InstallRequest,
    base: RenderedTemplate | None,
    inferred: FlatAnswers | None = None,
) -> Answers:
    """Return the effective answers. `inferred` holds those that `init` took from the machine."""
    recorded, overrides = base.answers if base else {}, request.overrides
    team = _read_team_answers(layout, request, recorded.get("extends", ""))
    successor = base.setup.successor if base else None
    is_plain_upgrade = (
        request.command_spec.upgrades_legacy_variant
        and not overrides.questions
        and not request.latest_models
    )
    if successor and is_plain_upgrade and not (team and "variant" in team.answers):
        overrides = AnswerOverrides(options={"variant": successor})
    if team is None and not overrides.questions:
        return recorded
    answers = layers.merge_layers(recorded, overrides.layers, team)
    if inferred := drop_explicit_answers(inferred or {}, overrides):
        return _apply_inferred_answers(recorded, answers, inferred, overrides)
    return answers


def drop_explicit_answers(inferred: FlatAnswers, overrides: AnswerOverrides) -> FlatAnswers:
    """Return `inferred` without the answers that `overrides` set or undo.

    A preset that repeats or undoes an inferred value leaves it inferred.
    """
    preset, *other_layers = map(layers.flatten_answers, overrides.layers)
    explicit_keys = {key for layer in other_layers for key in layer}
    return {
        key: value
        for key, value in inferred.items()
        if explicit_keys.isdisjoint((key, key.partition(".")[0]))
        and preset.get(key, value) in (value, DEFAULT)
    }


def _apply_inferred_answers(
    recorded: Answers, answers: Answers, inferred: FlatAnswers, overrides: AnswerOverrides
) -> Answers:
    """Return `answers` with `inferred` as a layer between the defaults and the team file."""
    own, preset = layers.find_own_answers(answers), layers.flatten_answers(overrides.from_preset)
    old_team, team = (layers.flatten_answers(it.get("inherited", {})) for it in (recorded, answers))
    changes = {}
    for key, value in inferred.items():
        if key in team and own.get(key) == value and key not in old_team and key not in preset:
            changes[key] = DEFAULT
        elif key not in team and key not in own and (key in old_team or key in preset):
            changes[key] = value
    return layers.merge_layers(answers, [layers.nest_answers(changes)]) if changes else answers


def _read_team_answers(
    layout: Layout, request: InstallRequest, recorded_source: str
) -> TeamAnswers | None:
    """Return the `--extends` layer as it is now, or None to keep the recorded one."""
    source, base_directory = request.overrides.extends, os.getcwd()
    if source is None and request.command_spec.reads_team_file:
        source, base_directory = recorded_source, layout.root
    if source is None:
        return None
    if source in ("", DEFAULT):
        return TeamAnswers()
    from scaffold.setup import team_file

    return team_file.read_team_answers(source, base_directory, layout.root)


def drop_redundant_roles(overrides: AnswerOverrides, target: RenderedTemplate) -> RenderedTemplate:
    """Delete each `optional_roles` entry that `overrides` set to its default.

    `--without ROLE` then undoes `--with ROLE` exactly. With `--extends` the entry stays, because
    it must keep overriding the team file.
    """
    requested_roles = overrides.get_mapping("optional_roles")
    if not requested_roles or target.answers.get("extends"):
        return target
    return target.replace_answers(
        optional_roles={
            name: is_installed
            for name, is_installed in target.answers["optional_roles"].items()
            if name not in requested_roles
            or is_installed != (name in target.setup.preinstalled_roles)
        }
    )
