"""Define and validate the data under variants/. docs/forking.md describes each key."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from scaffold.codex.catalog import EFFORTS
from scaffold.setup.model import RoutingStep, Slug
from scaffold.system.errors import TemplateError, UsageError, format_unknown_name

T = TypeVar("T")

_ROUTED_TIERS = ["economy", "standard", "deep"]  # The hook's routes, which a fork cannot rename.


class _StrictStruct(Struct, frozen=True, forbid_unknown_fields=True):
    """A struct that rejects unknown fields, because a misspelled key would silently drop a rule."""


class VariantParent(_StrictStruct, frozen=True):
    purpose: str
    ladder: list[RoutingStep]
    effort: str | None = None
    switches_with: list[str] = []


class VariantRole(_StrictStruct, frozen=True):
    description: str
    text: str
    family: str | None = None
    effort: str | None = None
    delegates: bool = False
    refuse_own_family: bool = False
    fallback: str | None = None
    read_only: bool = False
    installed_by_default: bool | None = None  # If set, --with and --without accept the role.
    takes: Literal["reading", "reviewing", "running", "editing", "building"] | None = None
    job: str = ""
    returns: str = ""
    needs: list[str] = []


class VariantTier(_StrictStruct, frozen=True):
    family: str
    effort: str
    purpose: str
    children: int = 0
    raised: dict[str, str] = {}


class VariantLead(_StrictStruct, frozen=True):
    """The lead agent of a variant that has no Codex parent."""

    name: str
    purpose: str


class Variant(_StrictStruct, frozen=True):
    name: str
    summary: str
    generation: str
    parents: dict[str, VariantParent]
    files: dict[str, str]
    alias: str | None = None
    successor: str | None = None
    prompt: str | None = None
    prompt_in: str = "Codex"
    lead: VariantLead | None = None
    roles: dict[str, VariantRole] = {}
    default_role: str | None = None
    tiers: dict[str, VariantTier] = {}
    routed: bool = False
    allows_history: bool = False  # The guard lets a spawn fork the parent's history.
    enforces: list[str] = []
    package: list[str] = []
    skip_steps: bool = False
    extra: dict[str, Any] = {}  # For a fork's own templates.


class TemplateModels(_StrictStruct, frozen=True):
    generations: dict[str, dict[str, Slug]]
    catalog: dict[str, list[str]]  # The efforts of each slug.
    successors: dict[str, str] = {}


class TemplateData(Struct, frozen=True):
    variants: dict[str, Variant]
    models: TemplateModels

    def resolve_variant_name(self, name: str) -> str:
        """Resolve an alias or letter case in `name`. The template validates any other name."""
        for variant in self.variants.values():
            if name.lower() in (variant.name.lower(), variant.alias):
                return variant.name
        return name

    def get_variant(self, name: str) -> Variant:
        if matched_variant := self.variants.get(self.resolve_variant_name(name)):
            return matched_variant
        raise UsageError(format_unknown_name("variant", name, self.variants))


def validate_documents(documents: Mapping[str, object]) -> TemplateData:
    """Validate `documents`, which maps each file name under variants/ to its parsed YAML."""
    catalogs = [
        name
        for name, document in documents.items()
        if isinstance(document, dict) and "generations" in document
    ]
    if not catalogs:
        raise TemplateError(
            "variants/models.yml is missing, or has no `generations`. Fix the template."
        )
    models = _convert_document(documents[catalogs[0]], TemplateModels, catalogs[0])
    variants_by_file = {
        name: _convert_document(document, Variant, name)
        for name, document in documents.items()
        if name != catalogs[0]
    }
    data = TemplateData({variant.name: variant for variant in variants_by_file.values()}, models)
    for file, variant in variants_by_file.items():
        if variant.routed and sorted(variant.tiers) != sorted(_ROUTED_TIERS):
            raise TemplateError(
                f"{file}, `tiers`: a routed variant must have exactly the tiers "
                f"{', '.join(_ROUTED_TIERS)}, not {', '.join(variant.tiers)}. Fix the template."
            )
        for key, kind, name, valid_names in _iterate_references(variant, data):
            if name is not None and name not in valid_names:
                raise TemplateError(
                    f"{file}, `{key}`: {format_unknown_name(kind, name, valid_names)}"
                )
    return data


def _convert_document(document: object, struct_type: type[T], file: str) -> T:
    try:
        return msgspec.convert(document, struct_type)
    except msgspec.ValidationError as error:
        raise TemplateError(f"{file}: {error}. Fix the template.") from None


# The key, the kind of name, the name, and the valid names.
NameReference = tuple[str, str, str | None, list[str]]


def _iterate_references(variant: Variant, data: TemplateData) -> Iterator[NameReference]:
    """Yield each value in `variant` that must refer to a defined name."""
    yield "generation", "generation", variant.generation, list(data.models.generations)
    families, roles = list(data.models.generations[variant.generation]), list(variant.roles)
    catalog_efforts = (effort for efforts in data.models.catalog.values() for effort in efforts)
    efforts = list(dict.fromkeys((*EFFORTS, *catalog_efforts)))
    yield "successor", "variant", variant.successor, list(data.variants)
    yield "default_role", "role", variant.default_role, roles
    for setting in variant.enforces:
        yield "enforces", "setting", setting, ["spawn_model", "long_waits"]
    for family, parent in variant.parents.items():
        yield "parents", "family", family, families
        yield f"parents.{family}.effort", "effort", parent.effort, efforts
        for other_family in parent.switches_with:
            yield f"parents.{family}.switches_with", "parent", other_family, list(variant.parents)
        for step in parent.ladder:
            yield f"parents.{family}.ladder", "role", step.role, roles
    for name, role in variant.roles.items():
        yield f"roles.{name}.family", "family", role.family, families
        yield f"roles.{name}.fallback", "role", role.fallback, roles
        # Without an effort, a role with a model would inherit one that the model may lack.
        effort = (role.effort or "") if role.family else role.effort
        yield f"roles.{name}.effort", "effort", effort, efforts
    for name, tier in variant.tiers.items():
        yield f"tiers.{name}.family", "family", tier.family, families
        for effort in (tier.effort, *tier.raised.values()):
            yield f"tiers.{name}.effort", "effort", effort, efforts
