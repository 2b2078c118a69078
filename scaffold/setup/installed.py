"""Read the installed setup, for the commands that run after installation."""

from scaffold.codex import layout as layouts
from scaffold.codex.layout import STATE_FILES, Layout
from scaffold.setup import bundled, stored_template
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system import debug, files


def read_installed_template(layout: Layout) -> RenderedTemplate | None:
    """Return the template last rendered into `layout`, or None if nothing is installed."""
    texts = {}
    for path in STATE_FILES:
        debug.log_debug("read config: %s", layout.get_absolute_path(path))
        texts[path] = files.read_text(layout.get_absolute_path(path))
    stored = stored_template.parse_stored_template(texts, layout.level)
    return stored.template if stored else None


def find_template_by_file(path: str, directory: str) -> RenderedTemplate:
    """Return the install in effect in `directory` if it includes the file `path`.

    Otherwise render the bundled variant that includes `path`.
    """
    layout = layouts.find_effective_layout(directory)
    rendered_template = read_installed_template(layout) if layout else None
    if rendered_template and path in rendered_template.files:
        return rendered_template
    return bundled.render_template({"variant": bundled.find_variant_by_file(path).name})


def read_settings_text(path: str, directory: str) -> str:
    """Return the settings file `path` in effect in `directory`, including the user's edits.

    If none is installed, return the template's default text.
    """
    if layout := layouts.find_effective_layout(directory, path):
        settings_path = layout.get_absolute_path(path)
        debug.log_debug("read config: %s", settings_path)
        return files.read_text(settings_path) or ""
    return find_template_by_file(path, directory).files[path]
