"""Load and render the template that is distributed with the CLI.

A wheel includes the bundle. A checkout builds the same bundle on first use, and caches it until the
template changes.
"""

import os
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from scaffold.codex.catalog import Catalog, CatalogModel
from scaffold.codex.layout import Level
from scaffold.setup import provenance
from scaffold.setup.answers import Answers
from scaffold.setup.bundle import (
    INDEX,
    PACKAGE_DIRECTORY,
    TEMPLATES,
    WHEEL_BUNDLE_DIRECTORY,
    BundleIndex,
)
from scaffold.setup.rendering import RenderedTemplate
from scaffold.setup.variants import TemplateData, Variant

if TYPE_CHECKING:
    from scaffold.setup.engine import TemplateEngine


@cache
def _get_bundle_directory() -> str:
    if os.path.isdir(WHEEL_BUNDLE_DIRECTORY):
        return WHEEL_BUNDLE_DIRECTORY
    from scaffold.setup import checkout

    return checkout.ensure_bundle_directory(os.path.dirname(PACKAGE_DIRECTORY))


@cache
def load_index() -> BundleIndex:
    with open(os.path.join(_get_bundle_directory(), INDEX), "rb") as file:
        return msgspec.json.decode(file.read(), type=BundleIndex)


def load_template_data() -> TemplateData:
    return load_index().data


def get_catalog() -> Catalog:
    """Return the catalog of the newest Codex at the time of this release."""
    models = load_template_data().models
    return {
        slug: CatalogModel(efforts, models.successors.get(slug))
        for slug, efforts in models.catalog.items()
    }


def get_default_answer(question: str) -> object:
    return load_index().questionnaire.questions[question].default


def get_guard_rules() -> list[str]:
    rule_names: list[str] = load_index().questionnaire.questions["guard_rules"].default
    return rule_names


def find_variant_by_file(path: str) -> Variant:
    """Return the first variant that installs the file `path`."""
    return next(
        variant for variant in load_template_data().variants.values() if path in variant.files
    )


@cache
def load_engine() -> "TemplateEngine":
    from scaffold.setup.engine import TemplateEngine

    return TemplateEngine(load_index().questionnaire, load_template_sources())


@cache
def load_template_sources() -> dict[str, str]:
    with open(os.path.join(_get_bundle_directory(), TEMPLATES), "rb") as file:
        return msgspec.json.decode(file.read(), type=dict[str, str])


def render_template(answers: Answers, level: Level = Level.PROJECT) -> RenderedTemplate:
    return _render_encoded_answers(msgspec.json.encode(answers), level)


@cache  # The repositories in a batch mostly have the same answers.
def _render_encoded_answers(encoded_answers: bytes, level: Level) -> RenderedTemplate:
    return load_engine().render_files(
        msgspec.json.decode(encoded_answers), level, provenance.read_package_provenance().stamp
    )


def preview_template(answers: Answers, level: Level) -> RenderedTemplate | None:
    return _preview_encoded_answers(msgspec.json.encode(answers), level)


@cache
def _preview_encoded_answers(encoded_answers: bytes, level: Level) -> RenderedTemplate | None:
    return load_engine().preview_template(msgspec.json.decode(encoded_answers), level)
