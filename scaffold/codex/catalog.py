"""Parse Codex's model catalog, and look up efforts, families and generations of models."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from scaffold.codex.layout import get_codex_home
from scaffold.system import debug, files
from scaffold.system.errors import FileSystemError, ParseError

if TYPE_CHECKING:  # The hook imports this module for every prompt, but seldom reads a catalog.
    from scaffold.codex.effective_config import EffectiveConfig

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent")
# A slug is passed on Codex's command line, so it must not parse as an option or as shell syntax.
SLUG_PATTERN = r"\A[A-Za-z0-9][A-Za-z0-9._:/@-]{0,199}\Z"
# The oldest supported Codex: the first whose catalog has the template's models.
MIN_CODEX_VERSION = "0.170.0"
# The keys that `parse_catalog` reads.
MODEL_KEYS = {"priority", "slug", "supported_reasoning_levels", "upgrade", "visibility"}


class Profile(NamedTuple):
    """The model and reasoning effort of an agent."""

    model: str
    effort: str


class CatalogModel(NamedTuple):
    efforts: Sequence[str]
    successor: str | None = None  # The replacement model that Codex recommends.
    hidden: bool = False  # Codex accepts the model, but does not list it.
    priority: int = 0  # Lower values come first in Codex's list.


Catalog = dict[str, CatalogModel]  # Keyed by slug.


def is_slug(text: str) -> bool:
    return re.match(SLUG_PATTERN, text) is not None


def parse_catalog(text: str) -> Catalog | None:
    """Parse `text` in Codex's JSON catalog format. Return None if it has another format."""
    return _parse_catalog_file(text)[0]


def _parse_catalog_file(text: str) -> tuple[Catalog | None, Any]:
    """Return the catalog in `text`, and its `client_version`."""
    try:
        document = json.loads(text.removeprefix(files.BOM))
        return {
            model["slug"]: CatalogModel(
                [level["effort"] for level in model.get("supported_reasoning_levels", [])],
                successor=(model.get("upgrade") or {}).get("model"),
                hidden=model.get("visibility", "list") != "list",
                priority=int(model.get("priority", 0)),
            )
            for model in document["models"]
        }, document.get("client_version")
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        return None, None


def read_configured_catalog(effective_config: "EffectiveConfig") -> Catalog | None:
    """Return the catalog that `model_catalog_json` names, or None if that key is not set.

    Raise one of READ_ERRORS if the file is unreadable, in which case Codex does not start.
    """
    from scaffold.codex import config

    path = effective_config.get_path(config.CATALOG_PATH)
    if path is None:
        return None
    debug.log_debug("read config: %s", path)
    configured_catalog = parse_catalog(files.read_text(path) or "")
    if configured_catalog is None:
        raise ParseError(f"{path} is missing, or is not a model catalog. Fix `model_catalog_json`.")
    return configured_catalog


def get_cache_path() -> str:
    return os.path.join(get_codex_home(), "models_cache.json")


def read_account_catalog(codex_version: str | None = None) -> Catalog | None:
    """Return the catalog that Codex cached under a login, or None if Codex ignores that cache.

    Codex ignores a cache that is unreadable or was written by another version. If `codex_version`
    is unknown, only a version that this release does not support is taken to be another.
    """
    debug.log_debug("read config: %s", get_cache_path())
    try:
        account_catalog, client_version = _parse_catalog_file(
            files.read_text(get_cache_path()) or ""
        )
    except (FileSystemError, ParseError, OSError):
        return None
    version = parse_generation(str(client_version))
    if codex_version:
        is_stale = version != parse_generation(codex_version)
    else:
        is_stale = version < parse_generation(MIN_CODEX_VERSION)
    return None if version and is_stale else account_catalog


def load_effective_catalog(
    bundled_efforts: Mapping[str, Sequence[str]], effective_config: "EffectiveConfig"
) -> Catalog:
    """Return the catalog that Codex uses with `effective_config`, without running Codex.

    `bundled_efforts` (efforts by slug) replaces the catalog in Codex's binary. Raise one of
    READ_ERRORS if the file that `model_catalog_json` names is unreadable.
    """
    from scaffold.codex import providers

    configured_catalog = read_configured_catalog(effective_config)
    if configured_catalog is not None:
        return configured_catalog
    bundled_catalog = {slug: CatalogModel(efforts) for slug, efforts in bundled_efforts.items()}
    if prefixes := providers.get_slug_prefixes(effective_config):
        return add_slug_prefixes(bundled_catalog, prefixes)
    return read_account_catalog() or bundled_catalog


def add_slug_prefixes(openai_catalog: Catalog, prefixes: Sequence[str]) -> Catalog:
    """Return Bedrock's catalog: each visible model of `openai_catalog` under each of `prefixes`."""
    return {
        prefix + slug: model._replace(successor=model.successor and prefix + model.successor)
        for prefix in prefixes
        for slug, model in openai_catalog.items()
        if not model.hidden
    }


def strip_namespace(slug: str) -> str:
    """Return `slug` without a provider's prefix, such as `us.openai.` or `openai/`."""
    return re.sub(r"\A.*[./](?=gpt-)", "", slug)


def find_family(slug: str, families: Mapping[str, str]) -> str | None:
    """Return the family of `slug`, of any generation. `families` maps families to slugs."""
    for family, configured_slug in families.items():
        if slug == configured_slug:
            return family
    words = re.split(r"[^a-z0-9]+", slug.lower())
    return next((family for family in families if family in words), None)


def parse_generation(slug: str) -> tuple[int, ...]:
    """Return the version number in `slug` for comparison within a family, or () if it has none."""
    match = re.search(r"\d{1,9}(?:\.\d{1,9})*", slug)
    return tuple(map(int, match[0].split("."))) if match else ()


def find_default_model(catalog: Catalog) -> str | None:
    """Return the model that Codex runs if no layer sets one."""
    return min(
        catalog, key=lambda slug: (catalog[slug].hidden, catalog[slug].priority), default=None
    )


def find_newest_model(family: str, catalog: Catalog) -> str | None:
    """Return the newest visible model of `family`.

    For equal versions, prefer the shortest name, and then the first in `catalog`.
    """
    visible_slugs = [
        slug for slug, model in catalog.items() if family in slug.split("-") and not model.hidden
    ]
    return max(
        visible_slugs,
        key=lambda slug: (parse_generation(slug), -len(strip_namespace(slug))),
        default=None,
    )


def is_newer_model(slug: str | None, other: str) -> bool:
    return slug is not None and parse_generation(slug) > parse_generation(other)


def is_newer_than_catalog(model_catalog: Catalog, slug: str, family: str | None) -> bool:
    """Return True if `slug` is newer than every model of `family` in `model_catalog`.

    If the catalog has no model of `family`, compare `slug` with all of its models.
    """
    newest = find_newest_model(family or "", model_catalog)
    return all(is_newer_model(slug, other) for other in ([newest] if newest else model_catalog))
