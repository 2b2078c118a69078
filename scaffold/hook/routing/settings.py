"""Parse and validate routing.toml. A validation library would be too slow for a hook to import."""

from collections.abc import Callable

from scaffold.codex.catalog import Profile, is_slug
from scaffold.codex.layout import ROUTING, Layout
from scaffold.hook.routing import phrases, rules
from scaffold.hook.routing.decision import TIERS, Route
from scaffold.system import debug, files
from scaffold.system.errors import ConfigError, StateError, format_unknown_name

TomlParser = Callable[[str, str], files.Table]  # Takes the text, and the path for error messages.

_MAX_TIMEOUT_SECONDS = 50  # Codex's timeout for the whole hook is 60 seconds.
_MAX_CHILDREN = 64


class OutdatedSettingsError(ConfigError):
    """routing.toml has a table that `upgrade` must convert."""


class RoutingSettings:
    def __init__(self, text: str, parse: TomlParser = files.parse_toml) -> None:
        document = _TableReader(parse(text, ROUTING))
        if "rules" in document.values:
            raise OutdatedSettingsError(f"{ROUTING} has the [rules] table of an older release.")
        tiers = {tier: document.get_table("tiers").get_table(tier) for tier in TIERS}
        self.profiles = {tier: table.get_profile() for tier, table in tiers.items()}
        self.max_children = {
            tier: int(table.get_number("children", _MAX_CHILDREN)) for tier, table in tiers.items()
        }
        self.effort_after_failure = tiers[Route.DEEP].get_slug("effort_after_failure")
        self.effort_on_request = tiers[Route.DEEP].get_slug("effort_on_request")

        classifier = document.get_table("classifier")
        self.classifier = classifier.get_profile()
        self.classifier_enabled = classifier.get_boolean("enabled")
        self.timeout = classifier.get_number("timeout_seconds", _MAX_TIMEOUT_SECONDS)
        self.min_bytes = classifier.get_number("min_bytes", 2**30)

        families = document.get_table("families")
        self.families = {name: families.get_slug(name) for name in families.values}
        self.rule_overrides = _parse_rule_overrides(document)


def read_settings(layout: Layout, parse: TomlParser = files.parse_toml) -> RoutingSettings:
    path = layout.get_absolute_path(ROUTING)
    debug.log_debug("read config: %s", path)
    text = files.read_text(path)
    if text is None:
        raise StateError(
            f"{layout.get_display_path(ROUTING)} is missing. "
            f"Run {layout.format_command('sync --restore')}."
        )
    try:
        return RoutingSettings(text, parse)
    except OutdatedSettingsError as error:
        raise OutdatedSettingsError(f"{error} Run {layout.format_command('upgrade')}.") from None


def _parse_rule_overrides(document: "_TableReader") -> rules.RuleOverrides:
    rule_overrides = rules.RuleOverrides()
    added, disabled = document.get_table("add"), document.get_table("switch_off")
    for rule in added.get_rule_names():
        rule_overrides.add_phrases(rule, phrases.split_phrases(added.get_text(rule)))
    for rule in disabled.get_rule_names():
        rule_overrides.disable_phrases(rule, phrases.split_phrases(disabled.get_text(rule)))
    return rule_overrides


class _TableReader:
    """Read typed values from a table. An invalid value raises a ConfigError that names its key."""

    def __init__(self, values: files.Table, prefix: str = "") -> None:
        self.values, self._prefix = values, prefix

    def get_table(self, key: str) -> "_TableReader":
        """Return the subtable at `key`, or an empty table if `key` is missing."""
        value = self.values.get(key, {})
        if not isinstance(value, dict):
            raise self._build_error(key, "a table")
        return _TableReader(value, f"{self._prefix}{key}.")

    def get_boolean(self, key: str) -> bool:
        if not isinstance(value := self.values.get(key), bool):
            raise self._build_error(key, "true or false")
        return value

    def get_number(self, key: str, maximum: int) -> float:
        value = self.values.get(key)
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float)
            or not 0 <= value <= maximum
        ):
            raise self._build_error(key, f"a number from 0 to {maximum}")
        return value

    def get_slug(self, key: str) -> str:
        if not isinstance(value := self.values.get(key), str) or not is_slug(value):
            raise self._build_error(key, "a model slug or an effort")
        return value

    def get_profile(self) -> Profile:
        return Profile(self.get_slug("model"), self.get_slug("effort"))

    def get_text(self, key: str) -> str:
        """Return the string at `key`. Join a list of strings with newlines."""
        value = self.values[key]
        lines = value if isinstance(value, list) else [value]
        if not all(isinstance(line, str) for line in lines):
            raise self._build_error(key, "a list of phrases")
        return "\n".join(lines)

    def get_rule_names(self) -> list[str]:
        for name in self.values:
            if name not in rules.load_bundled_rules():
                cause = format_unknown_name("rule", name, rules.load_bundled_rules())
                raise ConfigError(f"{ROUTING}, `{self._prefix}{name}`: {cause}")
        return list(self.values)

    def _build_error(self, key: str, expected: str) -> ConfigError:
        cause = f"is not {expected}" if key in self.values else "is missing"
        return ConfigError(f"{ROUTING}: `{self._prefix}{key}` {cause}. Set it to {expected}.")
