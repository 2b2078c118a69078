"""Plan the managed block in AGENTS.md, and ensure that Codex loads it and the user's text."""

import re

from scaffold.codex.instructions import OVERRIDE
from scaffold.codex.layout import AGENTS, CONFIG
from scaffold.formats import block, documents
from scaffold.formats.block import Padding
from scaffold.formats.merge_result import ConflictResolution
from scaffold.formats.spans import Span
from scaffold.formats.text import detect_line_ending, normalize_newlines
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.state.state_file import SharedFileState
from scaffold.system import debug
from scaffold.system.errors import ConfigError, FileSystemError
from scaffold.system.files import BOM, encode_text


def plan_block(builder: PlanBuilder) -> None:
    text = builder.texts[AGENTS] or ""
    target = builder.get_target_text(AGENTS)
    shared_state = builder.state.shared.get(AGENTS)
    span = block.find_block(text, shared_state.base if shared_state else None)
    if (
        shared_state and builder.state.provisional
    ):  # Copier wrote the block only if it created the file.
        shared_state = shared_state.updated(created=text == shared_state.base) if span else None

    if target is None:
        if shared_state and span:
            _remove_block(builder, text, span, shared_state)
        return
    if builder.local.is_overridden:
        builder.notes.append(
            f"Codex loads {OVERRIDE} in place of {AGENTS}, so it will not see the block. "
            f"Move that text into {AGENTS} and delete {OVERRIDE}."
        )
    if span:
        _update_block(builder, text, span, shared_state, target)
    elif shared_state and not _can_restore_block(builder):
        builder.shared[AGENTS] = shared_state.updated(base=target)
        _report_missing_block(builder)
    else:
        _insert_block(builder, target)


def compute_required_bytes(builder: PlanBuilder) -> int:
    """Return the byte limit at which Codex loads the whole block and all that it loaded before."""
    budget, shared_state = builder.local.instruction_budget, builder.shared.get(AGENTS)
    old, new = builder.local.texts[AGENTS] or "", builder.texts[AGENTS] or ""
    span = block.find_block(new, shared_state.base) if shared_state else None
    if budget is None or span is None:
        return 0
    block_end_offset = budget.bytes_above + len(encode_text(new[: span.end]))
    old_size = len(encode_text(old))
    growth = len(encode_text(new)) - old_size
    if growth <= 0:
        return block_end_offset
    previously_loaded_bytes = min(
        budget.bytes_above + old_size + budget.bytes_below, budget.load_config.max_bytes
    )
    return max(block_end_offset, previously_loaded_bytes + growth)


def _update_block(
    builder: PlanBuilder, text: str, span: Span, shared_state: SharedFileState | None, target: str
) -> None:
    mine, theirs = block.extract_body(span.extract_text(text)), block.extract_body(target)
    merge_result = builder.get_merge_result(AGENTS)
    builder.shared[AGENTS] = (
        shared_state.updated(base=target) if shared_state else SharedFileState(target)
    )
    if builder.report_conflict_markers(AGENTS, _get_enclosing_conflict_prefix(text, span) + mine):
        return
    merged = mine
    if not mine.strip() and _can_restore_block(builder):
        merged = theirs
    elif not mine.strip():
        _report_missing_block(builder)
    elif shared_state:
        debug.log_debug("merge base for %s: the block in state.json", AGENTS)
        merged = documents.merge_document(
            AGENTS, block.extract_body(shared_state.base), mine, theirs, merge_result
        )
    elif documents.is_edited(AGENTS, theirs, mine):
        reason = "there is a block, but no record of how it was installed"
        merged = (
            theirs
            if merge_result.resolve_conflict(reason, mine, theirs) is ConflictResolution.THEIRS
            else mine
        )
    if merged != mine:
        new_body = normalize_newlines(merged).replace(
            "\n", detect_line_ending(span.extract_text(text))
        )
        builder.texts[AGENTS] = block.replace_body(text, span, new_body)


def _can_restore_block(builder: PlanBuilder) -> bool:
    request = builder.request
    return request.restore or request.command_spec.installs or AGENTS in builder.reset_paths


def _report_missing_block(builder: PlanBuilder) -> None:
    restore_command = builder.layout.format_command("sync --restore")
    builder.errors.append(f"The block is missing from {AGENTS}. Run {restore_command}.")


def _get_enclosing_conflict_prefix(text: str, span: Span) -> str:
    """Return `text` from the start of the git conflict enclosing `span` up to `span`, or ""."""
    marker_offset = text.rfind("<<<<<<< ", 0, span.start)
    is_open = marker_offset >= 0 and text.find("\n>>>>>>>", marker_offset) > span.start
    return text[max(marker_offset - 1, 0) : span.start] if is_open else ""


def _insert_block(builder: PlanBuilder, target: str) -> None:
    from scaffold.formats import user_rules
    from scaffold.install.planning import adoption

    _check_instructions_loadable(builder)
    local = builder.texts[AGENTS]
    text = local or ""
    if copied_section := adoption.find_copied_section(text):
        if not adoption.adopt_copied_section(builder, text, copied_section, target):
            return
        builder.shared[AGENTS] = SharedFileState(target)
    else:
        # Appending to a file far over the byte limit would load the whole file into every prompt.
        budget = builder.local.instruction_budget
        should_prepend = (
            budget is not None and len(encode_text(text)) > 2 * budget.load_config.max_bytes
        )
        builder.texts[AGENTS], padding = block.insert_block(text, target, at_start=should_prepend)
        builder.shared[AGENTS] = SharedFileState(target, created=local is None, padding=(*padding,))
        if text:
            builder.get_merge_result(AGENTS).add_note("added the block; your text is unchanged")
    if rules := user_rules.describe_subagent_rules(builder.texts[AGENTS] or ""):
        builder.notes.append(f"{rules} {user_rules.ADVICE}")


def _remove_block(
    builder: PlanBuilder, text: str, span: Span, shared_state: SharedFileState
) -> None:
    base, mine = block.extract_body(shared_state.base), block.extract_body(span.extract_text(text))
    if (
        mine.strip()
        and documents.is_edited(AGENTS, base, mine)
        and not builder.can_discard_edits(AGENTS, base, mine)
    ):
        return
    builder.texts[AGENTS] = block.remove_block(text, span, Padding(*shared_state.padding))
    if shared_state.created and builder.texts[AGENTS] in ("", BOM):
        builder.delete_file(AGENTS)


def _check_instructions_loadable(builder: PlanBuilder) -> None:
    names, local = builder.local.root_entries, builder.texts[AGENTS]
    for name in names:
        if name.lower() == AGENTS.lower() and AGENTS not in names:
            raise FileSystemError(
                f"Codex loads {AGENTS}, and on Linux ignores your {name}. A second file would "
                f"collide with it on macOS and Windows. Rename it: git mv {name} {AGENTS}"
            )
    for fallback in (
        builder.local.instruction_budget.load_config.fallback_names
        if builder.local.instruction_budget
        else ()
    ):
        if local is None and fallback in names:
            raise ConfigError(
                f"Codex loads {fallback} as a fallback (project_doc_fallback_filenames in {CONFIG} "
                f"or your own config), and a new {AGENTS} would hide it. "
                f"Rename it to {AGENTS}, or link to it: ln -s {fallback} {AGENTS}"
            )
    leading_text = (local or "")[:300].removeprefix(BOM).strip()
    if leading_text.lower().endswith(".md") and re.fullmatch(r"[\w./\\-]{4,258}", leading_text):
        raise FileSystemError(
            f"{AGENTS} contains only the text {leading_text}: "
            "it is a symlink in a checkout without "
            "symlinks. Set `git config core.symlinks true` and check it out again, or make it a "
            "regular file."
        )
