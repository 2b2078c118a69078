"""Parse and serialize state.json, which records what the CLI last applied.

Stock copier never changes this file. See docs/state.md.
"""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from scaffold.codex import config
from scaffold.codex.layout import AGENTS, CONFIG, SHARED, STATE
from scaffold.formats import documents, json_text, keys
from scaffold.setup.answers_file import AnswersFileCache
from scaffold.setup.rendering import RenderedTemplate
from scaffold.setup.state_format import FORMAT, CorruptStateError, parse_generated_json
from scaffold.system.files import get_subtable
from scaffold.system.values import Value

_NewlineCount = Annotated[int, Meta(ge=0, le=2)]


class SharedFileState(Value, frozen=True, omit_defaults=True):
    """Hold the managed part of a file shared with the user, and the data to remove it exactly."""

    base: str
    created: bool = False
    padding: tuple[_NewlineCount, _NewlineCount] = (0, 0)
    # The settings, hooks and empty containers that belong to the user.
    user_owned: list[str] = msgspec.field(name="yours", default=[])
    # The template's settings that the installer did not write.
    skipped_groups: list[str] = msgspec.field(name="withheld", default=[])
    # The user's original values for settings that an answer overrides.
    overridden_values: dict[str, bool | int | float | str] = msgspec.field(
        name="displaced", default={}
    )


class StateFile(Struct, frozen=True, omit_defaults=True):
    shared: dict[str, SharedFileState]
    answers_file: AnswersFileCache | None = None
    template: str | None = None  # The bundled template's digest, if it was used.
    owned: dict[str, str] = {}  # The content digest of each other file.
    bases: dict[str, str] = {}  # The base text of each file that copier skips, or that is kept.
    # The template paths at which the user chose to keep their own file.
    user_owned: list[str] = msgspec.field(name="yours", default=[])
    # The files that are no longer part of the setup, and that stay as the user's own.
    kept_orphans: list[str] = msgspec.field(name="kept", default=[])
    # The answers that the first `init` took from the machine, by key. A team file overrides them.
    inferred_answers: dict[str, bool | str] = msgspec.field(name="inferred", default={})
    # The added roles that no longer need a stub file.
    stubbed_roles: list[str] = msgspec.field(name="started", default=[])
    # Directories that existed, empty, before the install.
    directories: list[str] = msgspec.field(name="folders", default=[])
    provisional: bool = False  # The CLI has not run here yet, so `shared` is inferred.


def parse_state(text: str | None, base: RenderedTemplate | None) -> StateFile:
    return parse_state_in_any_format(text, base, lambda: None)[0]


def parse_state_in_any_format(
    text: str | None,
    base: RenderedTemplate | None,
    load_applied_template: Callable[[], RenderedTemplate | None],
) -> tuple[StateFile, int]:
    """Return the state in `text`, and the format in which it was stored."""
    if text is None:
        rendered = base.files if base else {}
        shared = {
            path: SharedFileState(rendered[path]) for path in (AGENTS, CONFIG) if path in rendered
        }
        return StateFile(shared, provisional=True), FORMAT
    document = parse_generated_json(text, STATE)
    if document["format"] < FORMAT:
        from scaffold.migrations import state_formats

        document = state_formats.convert_state(
            document, lambda: _compute_owned_digests(load_applied_template() or base)
        )
    try:
        for shared_state in get_subtable(document, "shared").values():
            if isinstance(shared_state, dict) and isinstance(shared_state.get("base"), list):
                shared_state["base"] = "\n".join(msgspec.convert(shared_state["base"], list[str]))
        state = msgspec.convert(document, StateFile)
    except msgspec.ValidationError as error:
        raise CorruptStateError(STATE, error) from None
    for path, shared_state in state.shared.items():
        if not documents.is_valid_document(path, shared_state.base):
            raise CorruptStateError(STATE, f"its copy of {path} does not parse")
    return state, document["format"]


def reconstruct_state(base: RenderedTemplate, config_text: str) -> StateFile:
    """Reconstruct a missing state.json from `base` and `config_text`."""
    shared = {
        path: SharedFileState(
            base.files[path], created=True, padding=(1, 0) if path == AGENTS else (0, 0)
        )
        for path in SHARED
        if path in base.files
    }
    if CONFIG in shared:
        shared[CONFIG] = _mark_ambiguous_settings(shared[CONFIG], config_text)
    return StateFile(shared, owned=_compute_owned_digests(base))


def _compute_owned_digests(template: RenderedTemplate | None) -> dict[str, str]:
    owned_files = template.owned_files if template else {}
    return {
        path: documents.compute_content_digest(path, text) for path, text in owned_files.items()
    }


def _mark_ambiguous_settings(shared_state: SharedFileState, config_text: str) -> SharedFileState:
    """Mark each setting that the user may have written as user-owned.

    If the installer created the file, these are the model and the effort. Otherwise they are all of
    the rendered settings.
    """
    rendered = documents.parse_document(CONFIG, shared_state.base)
    opening_comment = shared_state.base.partition("\n")[0]
    if opening_comment in config_text:
        ambiguous_keys = keys.flatten_table(rendered).keys() & {config.MODEL, config.EFFORT}
        return shared_state.updated(user_owned=sorted(map(keys.format_key, ambiguous_keys)))
    max_threads = keys.get_value(rendered, config.MAX_THREADS)
    return shared_state.updated(
        user_owned=sorted(map(keys.format_key, keys.flatten_table(rendered))),
        overridden_values={}
        if max_threads is keys.ABSENT
        else {keys.format_key(config.MAX_THREADS): max_threads},
    )


def serialize_state(state: StateFile) -> str:
    document = {"format": FORMAT} | msgspec.to_builtins(state, order="deterministic")
    for shared_state in document["shared"].values():
        shared_state["base"] = shared_state["base"].split("\n")  # This keeps diffs small.
        if not any(shared_state.get("padding", ())):
            shared_state.pop("padding", None)
    return _format_compact_json(json.dumps(document))


@lru_cache(maxsize=8)  # The repositories in a batch mostly have the same state.
def _format_compact_json(compact_json: str) -> str:
    return json_text.format_json(json.loads(compact_json))
