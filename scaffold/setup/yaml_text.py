"""Parse YAML. PyYAML is imported lazily, because the first `init` reads no YAML."""

from collections.abc import Iterable
from typing import Any

from scaffold.system import lazy_loading
from scaffold.system.errors import ParseError
from scaffold.system.files import MAX_DEPTH

_MAX_VALUES = 1_000_000


def parse_yaml(text: str, path: str) -> Any:
    """Parse the YAML document `text`. `path` names the file in error messages."""
    with lazy_loading.defer_patterns():  # The C loader never uses the slowest one to compile.
        import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        _check_limits(yaml.parse(text, loader))
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise ParseError(f"{path} is not valid YAML: {cause}.") from None


def check_unique_keys(text: str, path: str) -> None:
    """Raise ParseError if a mapping repeats a key. `parse_yaml` must have accepted `text`.

    PyYAML keeps only the last value of a repeated key.
    """
    import yaml

    nodes = [yaml.compose(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))]
    while nodes:
        node = nodes.pop()
        if not isinstance(node, yaml.MappingNode):
            continue
        seen_keys = set()
        for key, value in node.value:
            if key.value in seen_keys:
                raise ParseError(
                    f"{path} repeats the key {key.value!r} at line {key.start_mark.line + 1}. "
                    "Merge its values under one key."
                )
            seen_keys.add(key.value)
            nodes.append(value)


def _check_limits(events: Iterable[object]) -> None:
    """Raise ValueError if `events` exceed the nesting limit or the value count limit.

    The C loader crashes on deep nesting, and a few aliases can expand to unboundedly many values.
    """
    import yaml

    value_count = 0
    open_collections: list[tuple[str | None, int]] = []  # Anchor and starting value count.
    sizes_by_anchor: dict[str | None, int] = {}
    for event in events:
        value_count += (
            sizes_by_anchor.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        )
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, value_count))
            sizes_by_anchor[event.anchor] = (
                _MAX_VALUES  # A recursive alias would expand infinitely.
            )
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start_count = open_collections.pop()
            sizes_by_anchor[anchor] = value_count - start_count
        if len(open_collections) > MAX_DEPTH:
            raise ValueError(f"it is nested over the limit of {MAX_DEPTH} levels")
        if value_count > _MAX_VALUES:
            raise ValueError(f"it has over {_MAX_VALUES:,} values, with its aliases expanded")
