"""Check that Codex loads the managed block in AGENTS.md, and that it truncates no other text."""

import os
from collections.abc import Iterator

from scaffold.codex.config import DOC_MAX_BYTES
from scaffold.codex.instructions import OVERRIDE
from scaffold.codex.layout import AGENTS, CONFIG
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.finding import Finding, FindingCode, create_note
from scaffold.formats import block, documents, user_rules
from scaffold.formats.spans import Span
from scaffold.formats.text import has_conflict_markers, normalize_newlines
from scaffold.install.state.state_file import SharedFileState
from scaffold.system import files, paths
from scaffold.system.errors import FileSystemError, ParseError


def find_block(context: CheckContext, text: str) -> Span | None:
    return block.find_block(text, context.installed.files.get(AGENTS))


def check_instructions(context: CheckContext) -> Iterator[Finding]:
    if AGENTS not in context.installed.files:
        return
    display_path = context.format_path(AGENTS)
    try:
        text = files.read_text(context.layout.get_absolute_path(AGENTS)) or ""
        span = find_block(context, text)
    except (FileSystemError, ParseError) as error:
        yield Finding(FindingCode.BLOCK_MISSING, display_path, str(error), f"Edit {display_path}.")
        return
    if span is None:
        yield Finding(
            FindingCode.BLOCK_MISSING, display_path, "The block is missing.", context.restore_hint
        )
    elif not block.extract_body(span.extract_text(text)).strip():
        fix = f"Delete its two marker lines. {context.restore_hint}"
        yield Finding(FindingCode.BLOCK_MISSING, display_path, "The block is empty.", fix)
    elif _is_overridden(context):
        cause = f"Codex loads this file in place of {AGENTS}, so it never sees the block."
        fix = f"Move its text into {AGENTS}, and delete it."
        yield Finding(FindingCode.BLOCK_HIDDEN, context.format_path(OVERRIDE), cause, fix)
    else:
        yield from _check_block(context, text, span)


def _is_overridden(context: CheckContext) -> bool:
    """Return True if the override file hides AGENTS.md. In a project, an empty one does too."""
    if context.is_project:
        return os.path.isfile(context.layout.get_absolute_path(OVERRIDE))
    return bool(context.read_text(OVERRIDE).strip())


def _check_block(context: CheckContext, text: str, span: Span) -> Iterator[Finding]:
    display_path = context.format_path(AGENTS)
    if has_conflict_markers(span.extract_text(text)):
        cause = "The block contains conflict markers, so Codex gets both sides."
        yield Finding(
            FindingCode.BLOCK_CONFLICT,
            display_path,
            cause,
            "Keep one side, and delete the markers.",
        )

    truncation_findings = list(_check_byte_cap(context, text, span)) if context.is_project else []
    yield from truncation_findings
    probe_result = context.trusted_probe_result
    if probe_result and not any(
        finding.code is FindingCode.BLOCK_CUT for finding in truncation_findings
    ):
        # Codex replaces any byte that is not UTF-8.
        expected = files.encode_text(span.extract_text(text)).decode(errors="replace")
        if normalize_newlines(expected).strip() not in normalize_newlines(probe_result.prompt):
            cause = "Codex's prompt does not contain the whole block."
            fix = "Inspect the prompt with `codex debug prompt-input`."
            yield Finding(FindingCode.BLOCK_HIDDEN, display_path, cause, fix)

    # After an unclosed code fence, the block itself would be mistaken for the user's rules.
    if block.find_block(text) and (rules := user_rules.describe_subagent_rules(text)):
        yield create_note(FindingCode.OWN_RULES, display_path, rules, user_rules.ADVICE)


def _check_byte_cap(context: CheckContext, text: str, span: Span) -> Iterator[Finding]:
    root, load_config = context.layout.root, context.load_config
    ancestor_bytes = load_config.count_ancestor_bytes(root)
    nested_bytes = load_config.count_nested_bytes(context.subdirectories)
    bytes_at_root = ancestor_bytes + _count_bytes(text)
    limit_message = f"Codex loads only {load_config.max_bytes} bytes of instructions"
    required_bytes = bytes_at_root + max(nested_bytes.values(), default=0)
    fix = f"Shorten them, or set {DOC_MAX_BYTES[0]} = {required_bytes} at the top of {CONFIG}."

    if ancestor_bytes + _count_bytes(text[: span.end]) > load_config.max_bytes:
        yield Finding(FindingCode.BLOCK_CUT, AGENTS, f"{limit_message}, which cuts the block.", fix)
        return
    if bytes_at_root > load_config.max_bytes and text[span.end :].strip():
        yield create_note(
            FindingCode.TEXT_CUT,
            AGENTS,
            f"{limit_message}, which cuts your text below the block.",
            fix,
        )

    def find_largest_file(directories: list[str]) -> str:
        directory = max(directories, key=nested_bytes.__getitem__)
        return paths.make_relative(load_config.find_loaded_file(directory) or directory, root)

    truncated_directories = [
        directory
        for directory, size in nested_bytes.items()
        if bytes_at_root + size > load_config.max_bytes
    ]
    if truncated_directories:
        available_bytes = _compute_budget_without_block(context, text, span) - ancestor_bytes
        if truncated_by_block := [
            directory
            for directory in truncated_directories
            if nested_bytes[directory] <= available_bytes
        ]:
            cause = f"{limit_message}. With the block, this file is cut."
            yield Finding(FindingCode.NESTED_CUT, find_largest_file(truncated_by_block), cause, fix)
        else:
            cause = f"{limit_message}, which cuts this file. It would be cut without the block too."
            yield create_note(
                FindingCode.NESTED_CUT, find_largest_file(truncated_directories), cause, fix
            )


def _compute_budget_without_block(context: CheckContext, text: str, span: Span) -> int:
    """Return the bytes left after the root AGENTS.md, without the block and the managed cap."""
    shared_states = context.installed_state.state.shared if context.installed_state else {}
    managed_settings = documents.parse_document(
        CONFIG, shared_states.get(CONFIG, SharedFileState("")).base
    )
    is_cap_managed = managed_settings.get(DOC_MAX_BYTES[0]) == context.load_config.max_bytes
    inherited_cap = context.inherited_config.get_value(DOC_MAX_BYTES)
    is_inherited = is_cap_managed and isinstance(inherited_cap, int)
    cap: int = inherited_cap if is_inherited else context.load_config.max_bytes
    padding = block.Padding(*shared_states.get(AGENTS, SharedFileState("")).padding)
    return cap - _count_bytes(block.remove_block(text, span, padding))


def _count_bytes(text: str) -> int:
    return len(files.encode_text(text))
