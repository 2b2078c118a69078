"""Evaluate copier.yml without copier, which takes longer to import than a whole run."""

import json
from typing import Any

import msgspec

from scaffold.codex.layout import Level
from scaffold.setup import jinja, yaml_text
from scaffold.setup.answers import Answers, InvalidAnswerError
from scaffold.setup.bundle import Questionnaire, TemplateQuestion, has_jinja_syntax
from scaffold.setup.model import Setup
from scaffold.setup.rendering import RenderedTemplate, TemplateRevision
from scaffold.setup.variants import TemplateData
from scaffold.system.errors import format_unknown_name

_SCALAR_TYPES = {"bool": bool, "int": int, "float": float}


def _parse_answer(name: str, question: TemplateQuestion, value: object) -> object:
    """Convert a string `value`, from `--data` or a rendered default, to the question's type."""
    if not isinstance(value, str) or question.type in ("str", "path"):
        return value
    parsed = yaml_text.parse_yaml(value, f"The answer to {name}")
    try:
        return msgspec.convert(parsed, _SCALAR_TYPES.get(question.type, Any), strict=False)
    except msgspec.ValidationError:
        message = f"The answer to {name} must be of type {question.type}, not {value!r}."
        raise InvalidAnswerError(name, message) from None


class TemplateEngine:
    def __init__(self, questionnaire: Questionnaire, templates: dict[str, str]) -> None:
        self._questions = questionnaire.questions
        self._renderer = jinja.create_renderer(templates, questionnaire.jinja_options)

    def render_files(
        self, answers: Answers, level: Level, revision: TemplateRevision
    ) -> RenderedTemplate:
        template = self._evaluate_questions(answers, {"level": level.value}, validate=True)
        return template.updated(revision=revision)

    def preview_template(
        self, answers: Answers, level: Level, **fixed_values: object
    ) -> RenderedTemplate | None:
        """Return the unvalidated answers and their setup, with no files, or None on any error."""
        fixed_values |= {"level": level.value, "files": {}}
        try:
            return self._evaluate_questions(answers, fixed_values, validate=False)
        except Exception:  # Invalid answers raise arbitrary types. Rendering them names the cause.
            return None

    def _evaluate_questions(
        self, answers: Answers, fixed_values: Answers, *, validate: bool
    ) -> RenderedTemplate:
        """Evaluate the questions in order. `fixed_values` replace those that are computed."""
        fixed_values = fixed_values | {"copied": []}  # Only stock copier reads it.
        context: Answers = {}
        recorded_answers: Answers = {}
        for name, question in self._questions.items():
            if name in fixed_values:
                context[name] = fixed_values[name]
            elif not question.when:
                context[name] = self._evaluate_default(name, question, context)
            else:
                recorded_answers[name] = context[name] = (
                    _parse_answer(name, question, answers[name])
                    if name in answers
                    else self._evaluate_default(name, question, context)
                )
                if validate:
                    self._validate_answer(name, question, context)
        setup = msgspec.convert(context["setup"], Setup)
        return RenderedTemplate(
            recorded_answers, setup, context["files"], context["release"], TemplateRevision()
        )

    def compute_setup(self, answers: Answers, template_data: TemplateData) -> Setup:
        """Compute only the Setup from `answers`. `template_data` may belong to any template."""
        defaults = {name: question.default for name, question in self._questions.items()}
        data = msgspec.to_builtins([template_data.models, *template_data.variants.values()])
        context = defaults | answers | {"data": data}
        return msgspec.convert(
            self._evaluate_default("setup", self._questions["setup"], context), Setup
        )

    def render_template(self, name: str, **context: object) -> str:
        return self._renderer(name, context)

    def _evaluate_default(self, name: str, question: TemplateQuestion, context: Answers) -> Any:
        if not isinstance(question.default, str):
            return question.default
        if not has_jinja_syntax(question.default):
            return _parse_answer(name, question, question.default)
        text = self.render_template(f"{name}.default", **context)
        return json.loads(text) if question.type == "json" else _parse_answer(name, question, text)

    def _validate_answer(self, name: str, question: TemplateQuestion, context: Answers) -> None:
        if question.choices:
            choices = json.loads(self.render_template(f"{name}.choices", **context))
            if context[name] not in choices:
                raise InvalidAnswerError(name, format_unknown_name(name, context[name], choices))
        if question.validator:
            error_words = self.render_template(f"{name}.validator", **context).split()
            if error_words:
                raise InvalidAnswerError(name, " ".join(error_words))
