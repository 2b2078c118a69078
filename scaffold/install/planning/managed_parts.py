"""Compare the managed part of each shared file with its merge base, or reset it to that base."""

from scaffold.codex.layout import AGENTS, CONFIG
from scaffold.formats import block, documents, hooks, keys
from scaffold.formats.file_format import FileFormat, detect_format
from scaffold.formats.text import detect_line_ending, normalize_newlines
from scaffold.install.state.state_file import SharedFileState


def remove_formatting(path: str, base: str, local: str) -> str:
    """Return `local`, laid out like `base` as far as possible. That is `base` if it is unedited."""
    if not documents.is_edited(path, base, local):
        return base
    from scaffold.formats import markdown

    local = documents.repair_front_matter(path, base, local)
    is_markdown = detect_format(path) is FileFormat.MARKDOWN
    return normalize_newlines(markdown.restore_layout(base, local) if is_markdown else local)


def compare_block(base: str, local: str) -> tuple[str, str]:
    span = block.find_block(local, base)
    if span is None:
        return base, ""
    base_body = block.extract_body(base)
    local_body = remove_formatting(AGENTS, base_body, block.extract_body(span.extract_text(local)))
    # Both texts include the user's own lines, so that the line numbers are those of the file.
    old, new = (
        normalize_newlines(block.replace_body(local, span, body))
        for body in (base_body, local_body)
    )
    return old, new


def reset_block(shared_state: SharedFileState, local: str) -> str:
    """Reset the block in `local`. If there is none, the planner inserts it."""
    span = block.find_block(local, shared_state.base)
    if span is None:
        return local
    line_ending = detect_line_ending(span.extract_text(local))
    body = block.extract_body(shared_state.base).replace("\n", line_ending)
    return block.replace_body(local, span, body)


def compare_settings(base: str, local: str) -> tuple[str, str]:
    """Return listings of the managed settings, which omit every other setting of the user's."""
    base_values = keys.flatten_table(documents.parse_document(CONFIG, base))
    local_table = documents.parse_document(CONFIG, local)
    local_values = {key: keys.get_value(local_table, key) for key in base_values}
    old, new = (
        "".join(
            f"{keys.format_key(key)} = {keys.format_value(value)}"
            for key, value in values.items()
            if value is not keys.ABSENT
        )
        for values in (base_values, local_values)
    )
    return old, new


def reset_settings(shared_state: SharedFileState, local: str) -> str:
    base_values = keys.flatten_table(documents.parse_document(CONFIG, shared_state.base))
    local_table = documents.parse_document(CONFIG, local)
    edits = {
        key: value
        for key, value in base_values.items()
        if keys.get_value(local_table, key) != value
    }
    return documents.apply_edits(CONFIG, local, edits)


def compare_hook_entries(base: str, local: str) -> tuple[str, str]:
    """Return listings of the managed entries that the user edited or deleted."""
    old = new = ""
    for event, base_entry, local_entry in _list_edited_entries(base, local):
        old += f"{event}: {base_entry}"
        new += f"{event}: {local_entry}" if local_entry else ""
    return old, new


def reset_hook_entries(shared_state: SharedFileState, local: str) -> str:
    text = local
    for event, base_entry, local_entry in _list_edited_entries(shared_state.base, local):
        if local_entry:
            text = hooks.replace_entry(text, event, local_entry, base_entry)
        else:
            text = hooks.add_entry(text, event, base_entry)
    return text


def _list_edited_entries(
    base: str, local: str
) -> list[tuple[str, hooks.HookEntry, hooks.HookEntry | None]]:
    """Return the event, the base entry and the local entry, if any, of each edited entry."""
    base_entries = hooks.parse_entries(base)
    local_entries = hooks.parse_entries(local, base_entries)
    return [
        (identity.event, base_entry, local_entries.get(identity))
        for identity, base_entry in base_entries.items()
        if identity not in local_entries
        or local_entries[identity].definition != base_entry.definition
    ]
