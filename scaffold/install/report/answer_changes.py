"""Compare the answers before and after a run, key by key."""

import json
from typing import Any

from scaffold.setup import layers
from scaffold.setup.answers import DEFAULT
from scaffold.setup.model import PARENT, Setup
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system.values import Value

_MAX_MEMBER_LENGTH = 40
_LIMIT_QUESTIONS = ("max_workers", "max_spawns", "session_budget")  # 0 is their default.


class AnswerChange(Value, frozen=True):
    """One changed answer. `old` or `new` is None if that side has no such entry."""

    key: str  # Such as `guard`, or `efforts.luna-worker` for an entry of a mapping.
    old: Any
    new: Any


def list_answer_changes(base: RenderedTemplate, target: RenderedTemplate) -> list[AnswerChange]:
    if base.answers == target.answers:
        return []
    old_values, new_values = _flatten_answers(base), _flatten_answers(target)
    changes = []
    for key in sorted(new_values | old_values):
        old, new = old_values.get(key), new_values.get(key)
        if old == new:
            continue
        old_default, new_default = _get_default(base.setup, key), _get_default(target.setup, key)
        if old is None and old_default != new:
            old = old_default
        if new is None and new_default != old:
            new = new_default
        changes.append(AnswerChange(key, old, new))
    return changes


def _flatten_answers(template: RenderedTemplate) -> layers.FlatAnswers:
    """Flatten the answers of `template`, with defaults for the questions that it predates."""
    answers = layers.get_default_answers() | layers.flatten_answers(template.answers)
    answers["extends"] = template.answers.get("extends")
    return answers | {key: answers[key] or None for key in ("extends", *_LIMIT_QUESTIONS)}


def _get_default(setup: Setup, key: str) -> str | None:
    """Return the model or effort that `setup` has for an entry of `models` or `efforts`."""
    question, _, name = key.partition(".")
    agent = setup.tiers.get(name) or (
        setup.assumed_parent if name == PARENT else setup.roles.get(name)
    )
    if question == "models":
        return agent.model if agent else setup.families.get(name)
    return agent.effort if agent and question == "efforts" else None


def format_answer(value: Any) -> str:
    """Format `value` on one line. In a mapping, such as a role, long strings are truncated."""
    if value is None:
        return DEFAULT
    if isinstance(value, dict):
        value = {name: _truncate_member(member) for name, member in value.items()}
    is_plain_text = isinstance(value, str) and value and value.isprintable()
    return value if is_plain_text else json.dumps(value, ensure_ascii=False, default=str)


def _truncate_member(member: object) -> object:
    if isinstance(member, str) and len(member) > _MAX_MEMBER_LENGTH:
        return f"{member[:_MAX_MEMBER_LENGTH]}... ({len(member)} characters)"
    return member
