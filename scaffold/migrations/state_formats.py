"""Convert the answers file and state.json from formats 1 and 2. docs/state.md describes them."""

from collections.abc import Callable

import msgspec

from scaffold.system.files import Table

_FORMAT_1_RELEASE = "0.1.0"


class _EmbeddedRendering(msgspec.Struct):
    """The keys in which formats 1 and 2 stored the rendering, inside the answers file."""

    files: dict[str, str] = msgspec.field(name="_rendered")
    setup: str | None = msgspec.field(name="_setup", default=None)  # As JSON. Not in format 1.


def extract_rendering(
    answers_document: Table, compute_template_setup: Callable[[], Table]
) -> tuple[Table, dict[str, str]]:
    """Return the setup and the rendered files in an answers file of an older format.

    `compute_template_setup` returns the setup that the template computes from the same answers.
    """
    rendering = msgspec.convert(answers_document, _EmbeddedRendering)
    if rendering.setup is not None:
        return msgspec.json.decode(rendering.setup, type=Table), rendering.files
    from scaffold.migrations import format_1

    return format_1.reconstruct_setup(rendering.files, compute_template_setup()), rendering.files


def convert_state(state_document: Table, compute_digests: Callable[[], dict[str, str]]) -> Table:
    """Return a state.json of an older format in the current format.

    `compute_digests` returns the content digest of each owned file, which format 1 did not store.
    """
    if "owned" in state_document or state_document.get("provisional"):
        return state_document
    return state_document | {"owned": compute_digests()}


def is_update_unapplied(state_format: int, release: str) -> bool:
    """Return True if stock copier brought the template `release` after state.json was written.

    Only format 1 needs this test, because it has no applied marker.
    """
    return state_format == 1 and release != _FORMAT_1_RELEASE
