"""Build the routing tree of a variant or a preset, for JSON or text output."""

from click import style
from msgspec import Struct

from scaffold.setup import bundled, layers
from scaffold.setup.bundle import Preset
from scaffold.setup.model import RoutingStep
from scaffold.setup.variants import TemplateData, Variant

_MAX_WORK_WIDTH = 44  # The route of a longer description starts on the next line.


class RoutingTreeLeaf(Struct):
    work: str
    to: str | None
    model: str | None = None
    effort: str | None = None


class RoutingTreeParent(Struct):
    name: str
    model: str | None
    effort: str | None
    purpose: str
    routes: list[RoutingTreeLeaf]


class RoutingTree(Struct):
    name: str
    alias: str | None
    summary: str
    preserved: bool
    parents: list[RoutingTreeParent]
    roles: dict[str, str]
    optional_roles: list[str] = []  # The roles that --with adds.


def build_tree(variant: Variant, template_data: TemplateData) -> RoutingTree:
    slugs = template_data.models.generations[variant.generation]

    def build_leaf(step: RoutingStep) -> RoutingTreeLeaf:
        if step.role is None:
            return RoutingTreeLeaf(step.work, step.keep)
        role = variant.roles[step.role]
        return RoutingTreeLeaf(step.work, step.role, slugs.get(role.family or ""), role.effort)

    tiers = [
        RoutingTreeLeaf(tier.purpose, name, slugs[tier.family], tier.effort)
        for name, tier in variant.tiers.items()
    ]
    parent_nodes = [
        RoutingTreeParent(
            family,
            slugs[family],
            parent.effort,
            parent.purpose,
            [*map(build_leaf, parent.ladder), *tiers],
        )
        for family, parent in variant.parents.items()
    ]
    if variant.lead:
        parent_nodes.append(
            RoutingTreeParent(variant.lead.name, None, None, variant.lead.purpose, tiers)
        )
    optional_roles = [
        name for name, role in variant.roles.items() if role.installed_by_default is False
    ]
    return RoutingTree(
        name=variant.name,
        alias=variant.alias,
        summary=variant.summary,
        preserved=variant.successor is not None,
        parents=parent_nodes,
        roles={
            name: role.description
            for name, role in variant.roles.items()
            if name not in optional_roles
        },
        optional_roles=optional_roles,
    )


def build_preset_tree(preset: Preset) -> RoutingTree:
    """Build the tree of `preset` applied to the template's defaults, for its parent alone."""
    if preset.is_solo:
        return RoutingTree(preset.name, None, preset.summary, False, [], {})
    template_data = bundled.load_template_data()
    answers = layers.merge_layers({}, [preset.answers])
    variant = template_data.get_variant((layers.get_default_answers() | answers)["variant"])
    setup = bundled.render_template(answers | {"variant": variant.name}).setup

    def build_role_leaf(work: str, name: str) -> RoutingTreeLeaf:
        if name not in setup.roles:
            name = variant.roles[name].fallback or name
        return RoutingTreeLeaf(work, name, setup.roles[name].model, setup.roles[name].effort)

    parent = setup.assumed_parent
    routes = [
        build_role_leaf(step.work, step.role)
        if step.role
        else RoutingTreeLeaf(step.work, step.keep)
        for step in (parent.ladder if parent else ())
    ]
    ladder_roles = {step.role for other in setup.parents.values() for step in other.ladder}
    routes += [
        build_role_leaf(role.description.partition(". ")[0].rstrip("."), name)
        for name, role in setup.roles.items()
        if role.model and name not in ladder_roles
    ]
    routes += [
        RoutingTreeLeaf(tier.purpose, name, tier.model, tier.effort)
        for name, tier in setup.tiers.items()
    ]
    root = build_tree(variant, template_data).parents[0]
    if parent and setup.parent:
        root = RoutingTreeParent(setup.parent, parent.model, parent.effort, parent.purpose, [])
    root.routes = routes
    roles = {name: role.description for name, role in setup.roles.items()}
    return RoutingTree(preset.name, None, preset.summary, False, [root], roles)


def format_tree(tree: RoutingTree) -> str:
    lines = [f"{style(tree.name, bold=True)}: {tree.summary}"]
    for parent_node in tree.parents:
        lines += [
            "",
            (
                f"{style(parent_node.name, bold=True)}{_format_profile(parent_node)}: "
                f"{parent_node.purpose}"
            ),
        ]
        work_lengths = (len(route.work) for route in parent_node.routes)
        width = max((length for length in work_lengths if length <= _MAX_WORK_WIDTH), default=0)
        for route in parent_node.routes:
            branch = "└─" if route is parent_node.routes[-1] else "├─"
            prefix = f"{branch} {route.work.ljust(width)}"
            if len(route.work) > width:
                lines.append(prefix)
                prefix = ("│" if branch == "├─" else "").ljust(width + 3)
            lines.append(f"{prefix} -> {route.to}{_format_profile(route)}")
    if tree.optional_roles:
        lines += ["", f"Optional roles, added by --with: {', '.join(tree.optional_roles)}."]
    return "\n".join(lines)


def _format_profile(agent: RoutingTreeParent | RoutingTreeLeaf) -> str:
    profile = " ".join(filter(None, (agent.model, agent.effort)))
    return style(f" ({profile})", fg="cyan") if profile else ""
