"""Parse and validate workers.toml. It contains only data, and nothing in it is executed."""

import msgspec

from scaffold.codex.catalog import EFFORTS, Profile
from scaffold.codex.layout import WORKERS
from scaffold.setup import installed
from scaffold.setup.model import Slug
from scaffold.system import files
from scaffold.system.errors import ConfigError, format_unknown_name

_SCHEMA_HINT = "Each [tiers.NAME] has a model and an effort."


class _TierTable(msgspec.Struct, forbid_unknown_fields=True):
    model: Slug
    effort: str


class _WorkersConfig(msgspec.Struct, forbid_unknown_fields=True):
    tiers: dict[str, object]


def parse_tiers(text: str) -> dict[str, Profile]:
    try:
        settings = msgspec.convert(files.parse_toml(text, WORKERS), _WorkersConfig)
    except msgspec.ValidationError as error:
        raise ConfigError(f"{WORKERS}: {error}. {_SCHEMA_HINT}") from None
    return {name: _parse_profile(name, table) for name, table in settings.tiers.items()}


def _parse_profile(name: str, table: object) -> Profile:
    try:
        tier = msgspec.convert(table, _TierTable)
    except msgspec.ValidationError as error:
        raise ConfigError(f"{WORKERS}, [tiers.{name}]: {error}. {_SCHEMA_HINT}") from None
    if tier.effort not in EFFORTS:
        raise ConfigError(
            f"{WORKERS}, `tiers.{name}.effort`: "
            f"{format_unknown_name('effort', tier.effort, EFFORTS)}"
        )
    return Profile(tier.model, tier.effort)


def load_effective_tiers(directory: str) -> dict[str, Profile]:
    """Return the tiers of the install that applies to `directory`, else the bundled tiers."""
    return parse_tiers(installed.read_settings_text(WORKERS, directory))
