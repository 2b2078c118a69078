"""Define the bundle: the template's data and Jinja sources, stored as two JSON files.

A bundle contains no rendered text. It only avoids parsing YAML on each run.
"""

import os
from typing import Any

from msgspec import Struct

from scaffold.setup.variants import TemplateData

PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
WHEEL_BUNDLE_DIRECTORY = os.path.join(PACKAGE_DIRECTORY, "_bundle")
INDEX = "index.json"
TEMPLATES = "templates.json"


def has_jinja_syntax(text: str) -> bool:
    return "{{" in text or "{%" in text or "{#" in text


class TemplateQuestion(Struct, frozen=True):
    type: str
    default: Any = None  # A string may be a template that renders the default.
    when: bool = True  # False for a computed value, which is neither prompted for nor stored.
    choices: str | None = None  # A template that renders the choices as JSON.
    validator: str | None = None  # A template that renders an error message, or nothing.


class Questionnaire(Struct, frozen=True):
    """The subset of copier.yml that the CLI evaluates."""

    questions: dict[str, TemplateQuestion]
    jinja_options: dict[str, Any]


class Preset(Struct, frozen=True):
    name: str
    summary: str
    answers: dict[str, Any]
    is_solo: bool = False  # No workers and no delegation rules, so there is nothing to render.


class BundleIndex(Struct, frozen=True):
    digest: str
    questionnaire: Questionnaire
    data: TemplateData
    presets: dict[str, Preset]
