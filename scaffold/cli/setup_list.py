"""List the presets and the variants, and look one up by name."""

import msgspec

from scaffold.cli import routing_tree, terminal
from scaffold.cli.routing_tree import RoutingTree
from scaffold.setup import bundled, presets
from scaffold.system.errors import ConfigError, ParseError, UsageError, format_unknown_name


def build_named_tree(name: str) -> RoutingTree:
    template_data, preset_names = bundled.load_template_data(), presets.list_preset_names()
    if variant := template_data.variants.get(template_data.resolve_variant_name(name)):
        return routing_tree.build_tree(variant, template_data)
    if name.lower() in preset_names or presets.is_preset_path(name):
        return routing_tree.build_preset_tree(presets.load_preset(name))
    valid_names = [*preset_names, *template_data.variants]
    raise UsageError(format_unknown_name("variant or preset", name, valid_names))


def print_setups(*, as_json: bool) -> None:
    template_data, default_name = (
        bundled.load_template_data(),
        bundled.get_default_answer("variant"),
    )
    trees = [
        routing_tree.build_tree(variant, template_data)
        for variant in template_data.variants.values()
    ]
    trees.sort(key=lambda tree: (tree.preserved, tree.name))
    preset_rows = [(name, _read_preset_summary(name)) for name in presets.list_preset_names()]
    if as_json:
        preset_objects = [{"name": name, "summary": summary} for name, summary in preset_rows]
        terminal.print_json({"presets": preset_objects, "variants": msgspec.to_builtins(trees)})
        return
    rows = [("Variant", "Setup")]
    for tree in trees:
        prefix = "Preserved. " if tree.preserved else ""
        prefix += "The default. " if tree.name == default_name else ""
        rows.append((tree.name, prefix + tree.summary))
    terminal.print_line(terminal.format_table([("Preset", "Setup"), *preset_rows]))
    terminal.print_line(f"\n{terminal.format_table(rows)}")
    terminal.print_line(
        "\nChoose one with --preset or --variant. `orchestrator variants NAME` draws its routing."
    )


def _read_preset_summary(name: str) -> str:
    """Return the preset's summary, or its error, so that one invalid file hides no other."""
    try:
        return presets.load_preset(name).summary
    except (ConfigError, ParseError, UsageError) as error:
        return f"Invalid: {error}"
