"""Define the Setup: a variant with the user's answers applied.

templates/setup.jinja computes it, so that unmodified copier computes it too. It is validated here,
stored in the answers file, and read by every command that runs after installation.
"""

from typing import Annotated

from msgspec import Meta, Struct

from scaffold.codex.catalog import SLUG_PATTERN

PARENT = "parent"  # Denotes the parent in an option that takes a role name.

Slug = Annotated[str, Meta(pattern=SLUG_PATTERN)]


class RoutingStep(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One kind of `work`, with the `role` it is delegated to or the parent's action (`keep`)."""

    work: str
    role: str | None = None
    keep: str | None = None


class Parent(Struct, frozen=True, omit_defaults=True):
    model: Slug
    purpose: str
    ladder: list[RoutingStep] = []
    effort: str | None = None


class Role(Struct, frozen=True, omit_defaults=True):
    description: str
    family: str | None = None
    model: Slug | None = None  # None: the hook chooses it for each spawn.
    effort: str | None = None
    added: bool = False  # True if added in the short form, so that the role file is user-owned.
    delegates: bool = False
    read_only: bool = False
    refuse_own_family: bool = False
    fallback: str | None = None  # Makes the role optional: the role to use if `model` is missing.
    needs: list[str] = []  # The items that an assignment for this role must specify.
    returns: str = ""


class Tier(Struct, frozen=True, omit_defaults=True):
    family: str
    model: Slug
    effort: str
    purpose: str
    children: int = 0
    raised: dict[str, str] = {}  # Higher efforts, keyed by the condition that selects them.


class Setup(Struct, frozen=True, omit_defaults=True):
    variant: str
    alias: str | None = None
    successor: str | None = None  # Set for a preserved variant: the default target of `upgrade`.
    prompt: str | None = None  # An example prompt to run after `init`.
    prompt_in: str = "Codex"
    parent: str | None = None  # The family that the rules assume. None if Codex does not lead.
    pins_parent: bool = False  # True if the parent's model should be written to config.toml.
    parent_choices: list[str] = []
    parents: dict[str, Parent] = {}  # The parents whose routing is installed, by family.
    roles: dict[str, Role] = {}
    default_role: str | None = None
    optional_roles: list[str] = []  # The roles that --with and --without accept.
    preinstalled_roles: list[str] = []  # The optional roles that are installed by default.
    tiers: dict[str, Tier] = {}
    families: dict[str, Slug] = {}  # The model of each family.
    template_families: dict[str, Slug] = {}  # `families` before the user's overrides.
    enforces: list[str] = []  # The rules that settings in config.toml must enforce.
    guard: bool = False
    max_spawns: int = 24  # The guard's limit on spawns and follow-ups for one prompt.
    session_budget: float | None = None  # In USD, at list prices.
    disabled_rules: list[str] = []  # The names of the guard's rules that are switched off.
    verify: list[str] = []  # The commands that must pass after a worker changes files.
    routed: bool = False

    @property
    def short_name(self) -> str:
        return self.alias or self.variant

    @property
    def assumed_parent(self) -> Parent | None:
        return self.parents.get(self.parent or "")
