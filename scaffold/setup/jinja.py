"""Render the bundled Jinja templates.

MiniJinja is used because importing Jinja2 would add 40% to the run time. Copier uses Jinja2, and
the tests assert that both produce identical bytes.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from scaffold.system import lazy_loading

Renderer = Callable[[str, Mapping[str, object]], str]  # Takes a template name and a context.


def _search_regex(text: str, pattern: str) -> str | None:
    match = re.search(pattern, text)
    return match[0] if match else None


_COPIER_FILTERS: dict[str, Callable[..., object]] = {
    "to_json": json.dumps,
    "regex_search": _search_regex,
}


def create_renderer(templates: dict[str, str], options: Mapping[str, Any]) -> Renderer:
    try:
        with lazy_loading.defer_module("pathlib"):  # Used only to load templates from files.
            from minijinja import Environment
    except ImportError:  # Its binary does not load under wine.
        return create_jinja2_renderer(templates, options)
    environment = Environment(
        loader=templates.get,
        filters=_COPIER_FILTERS,
        globals={"dict": dict},  # The templates mutate dicts, and MiniJinja's are immutable.
        undefined_behavior="strict",
        auto_escape_callback=lambda _: False,
        **options,
    )
    return lambda name, context: environment.render_template(name, **context)


def create_jinja2_renderer(templates: dict[str, str], options: Mapping[str, Any]) -> Renderer:
    from jinja2 import DictLoader, Environment, StrictUndefined

    environment = Environment(loader=DictLoader(templates), undefined=StrictUndefined, **options)
    environment.filters.update(_COPIER_FILTERS)
    return lambda name, context: environment.get_template(name).render(context)
