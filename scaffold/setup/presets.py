"""Find a preset: a named file of answers that is shipped, the user's own, or given by its path."""

import os

from scaffold.codex.layout import get_codex_home
from scaffold.setup import bundled, data_file, layers
from scaffold.setup.answers import DEFAULT
from scaffold.setup.bundle import Preset
from scaffold.system.errors import UsageError, format_unknown_name

_EXTENSIONS = (".yml", ".yaml")


def get_user_directory() -> str:
    return os.path.join(get_codex_home(), "orchestrator", "presets")


def _find_user_presets() -> dict[str, str]:
    """Return the path of each of the user's presets, by lowercase name."""
    directory = get_user_directory()
    file_names = sorted(os.listdir(directory)) if os.path.isdir(directory) else []
    return {
        os.path.splitext(name)[0].lower(): os.path.join(directory, name)
        for name in file_names
        if name.lower().endswith(_EXTENSIONS) and not name.startswith(".")
    }


def list_preset_names() -> list[str]:
    return list(dict.fromkeys([*bundled.load_index().presets, *_find_user_presets()]))


def is_preset_path(name_or_path: str) -> bool:
    return bool(os.path.dirname(name_or_path)) or name_or_path.lower().endswith(_EXTENSIONS)


def load_preset(name_or_path: str) -> Preset:
    """Return the preset `name_or_path`. A user's preset replaces a shipped one of the same name."""
    name = name_or_path.lower()
    path = name_or_path if is_preset_path(name_or_path) else _find_user_presets().get(name)
    if path:
        document = data_file.read_document(path, "preset")
        return Preset(
            name=os.path.splitext(os.path.basename(path))[0],
            summary=" ".join(str(document.get("_summary") or f"The answers in {path}.").split()),
            answers=data_file.extract_answers(document, path),
        )
    if preset := bundled.load_index().presets.get(name):
        return preset
    if name == DEFAULT:
        return _build_undo_preset()
    message = format_unknown_name("preset", name_or_path, list_preset_names())
    if name in bundled.load_template_data().variants:
        message += f" {name} is a variant. To undo a preset, pass --preset {DEFAULT}."
    raise UsageError(message)


def _build_undo_preset() -> Preset:
    """Return the preset that undoes every answer that a shipped preset sets."""
    shipped_presets = bundled.load_index().presets.values()
    keys = [key for preset in shipped_presets for key in layers.flatten_answers(preset.answers)]
    return Preset(DEFAULT, "Undoes a preset.", layers.nest_answers(dict.fromkeys(keys, DEFAULT)))
