"""Convert the answer options, and the files that they name, to AnswerOverrides."""

import os
import re

import click
import msgspec

from scaffold.cli.answer_options import AnswerOptions
from scaffold.install.request import AnswerOverrides
from scaffold.setup import layers
from scaffold.setup.answers import (
    BOOKKEEPING_QUESTIONS,
    DEFAULT,
    KEYED_QUESTIONS,
    Answers,
    BuiltInAnswers,
    normalize_number,
    parse_built_in_answers,
)
from scaffold.system.errors import UsageError

_NONE = "none"  # Sets an answer to the template's default, even if the team file has another.


def build_install_overrides(options: AnswerOptions, data: dict[str, str]) -> AnswerOverrides:
    """Return the overrides for `init` and `upgrade`. `data` answers a fork's own questions."""
    if built_in_questions := data.keys() & set(BuiltInAnswers.__struct_fields__):
        raise UsageError(
            f"--data is for a fork's own questions. {min(built_in_questions)} has its own option."
        )
    overrides = build_answer_overrides(options)
    if overrides.is_solo:
        raise UsageError(
            "The preset solo has no setup to install. Use it for one session, with "
            "`orchestrator codex --preset solo`, or uninstall with `orchestrator remove`."
        )
    return _check_encoding(overrides.updated(options=data | overrides.options))


def build_answer_overrides(options: AnswerOptions) -> AnswerOverrides:
    """Return only the answers set in `options`.

    The other answers come from the install state or the template's defaults.
    """
    overrides = AnswerOverrides(
        options=_collect_answers(options), entries=_collect_entries(options)
    )
    if options["data_file"]:
        from_file, extends = _read_data_file(options["data_file"])
        overrides = overrides.updated(from_file=from_file, extends=extends)
    if options["extends"] == "":
        raise UsageError(f"--extends is empty. Pass a file, a git URL, or `{DEFAULT}` to stop.")
    if options["extends"] is not None:
        overrides = overrides.updated(extends=options["extends"])
    if options["preset"] is not None:
        overrides = apply_preset(overrides, options["preset"])
    return _check_encoding(overrides)


def apply_preset(overrides: AnswerOverrides, name_or_path: str) -> AnswerOverrides:
    """Return `overrides` with the preset `name_or_path` as the layer below its other answers."""
    from scaffold.setup import presets

    preset = presets.load_preset(name_or_path)
    if preset.is_solo and overrides.questions:
        raise UsageError(
            f"The preset {preset.name} has no setup, so the answer {min(overrides.questions)} "
            "cannot apply. Leave out one of them."
        )
    return overrides.updated(from_preset=preset.answers, is_solo=preset.is_solo)


def _check_encoding(overrides: AnswerOverrides) -> AnswerOverrides:
    try:
        msgspec.json.encode(overrides)
    except UnicodeEncodeError:
        raise UsageError("An answer is not valid text. Give it in UTF-8.") from None
    return overrides


def _read_data_file(path: str) -> tuple[Answers, str | None]:
    """Return the answers in `path`, and the source of the team file that it extends, if any."""
    from scaffold.setup import data_file, team_file

    document = data_file.read_document(path, "data file")
    source = document.get("extends")
    if not source:
        return data_file.extract_answers(document, path), None
    bookkeeping = {key: document[key] for key in BOOKKEEPING_QUESTIONS if document.get(key)}
    parse_built_in_answers(bookkeeping, path)
    has_answers = document.keys() != {"extends"}
    answers = data_file.extract_answers(document, path) if has_answers else {}
    if "inherited" in document:  # A project's answers file, which also holds the team's answers.
        answers = layers.nest_answers(layers.find_own_answers(answers | bookkeeping))
    if source != DEFAULT and not team_file.is_git_source(source) and not source.startswith("~"):
        source = os.path.join(os.path.dirname(path), source)
    return answers, source


def _collect_answers(options: AnswerOptions) -> Answers:
    parent, verify = options["parent"], options["verify"]
    answers = {
        "variant": options["variant"],
        "parent": parent and parent.lower(),
        "spark": options["spark"],
        "guard": options["guard"],
        "verify": _parse_commands(verify) if verify else None,
        "max_workers": _parse_limit(options["max_workers"], "--max-workers"),
        "max_spawns": _parse_limit(options["max_spawns"], "--max-spawns"),
        "session_budget": _parse_limit(options["session_budget"], "--session-budget", is_usd=True),
    }
    undone_questions = [key for key in options["inherited_keys"] if "." not in key]
    if bookkeeping_questions := set(undone_questions).intersection(BOOKKEEPING_QUESTIONS):
        raise UsageError(
            f"--inherit does not apply to {min(bookkeeping_questions)}. "
            f"To stop inheriting, pass --extends {DEFAULT}."
        )
    return dict.fromkeys(undone_questions, DEFAULT) | {
        question: value for question, value in answers.items() if value is not None
    }


def _collect_entries(options: AnswerOptions) -> dict[str, Answers]:
    entries: dict[str, Answers] = {
        "models": dict(options["models"]),
        "efforts": {name: level.lower() for name, level in options["efforts"].items()},
        "optional_roles": _collect_switches(
            options["included_roles"], options["excluded_roles"], "--with and --without"
        ),
        "added_roles": options["added_roles"] | dict.fromkeys(options["dropped_roles"]),
        "disabled_rules": {
            name: is_disabled or None
            for name, is_disabled in _collect_switches(
                options["disabled_rules"],
                options["enabled_rules"],
                "--disable-rule and --enable-rule",
            ).items()
        },
    }
    for key in options["inherited_keys"]:
        question, separator, name = key.partition(".")
        if separator and question not in KEYED_QUESTIONS:
            raise UsageError(
                f"--inherit {key}: only these answers have entries: {', '.join(KEYED_QUESTIONS)}."
            )
        if separator:
            entries[question].setdefault(name, DEFAULT)
    return {question: mapping for question, mapping in entries.items() if mapping}


def _collect_switches(
    true_names: tuple[str, ...], false_names: tuple[str, ...], option_names: str
) -> Answers:
    """Map each lowercase name to True or False. One value may list names, separated by commas."""
    true_set, false_set = (
        {name.strip().lower() for value in values for name in value.split(",")}
        for values in (true_names, false_names)
    )
    if contradictions := true_set & false_set:
        raise UsageError(f"{option_names} both name {min(contradictions)}. Leave out one of them.")
    return {name: name in true_set for name in sorted(true_set | false_set)}


def _parse_commands(commands: tuple[str, ...]) -> list[str] | str:
    if commands == (DEFAULT,):
        return DEFAULT
    return [command for command in commands if command not in (DEFAULT, _NONE)]


def _parse_limit(text: str | None, option_name: str, *, is_usd: bool = False) -> float | str | None:
    if text is None or text == DEFAULT:
        return text
    if text == _NONE:
        return 0
    pattern = r"\$?([0-9]{1,9}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})" if is_usd else r"([0-9]{1,9})"
    match = re.fullmatch(pattern, text.strip())
    if match is None or float(match[1]) == 0:
        expected = "an amount above 0, such as 2.50" if is_usd else "a number from 1 up"
        raise click.BadParameter(
            f"{text!r} is neither {expected}, nor `{DEFAULT}`.", param_hint=option_name
        )
    return normalize_number(float(match[1]))
