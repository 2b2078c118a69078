"""Merge the answers of two sides by key, and render the result."""

from typing import Any

from scaffold.codex.layout import ANSWERS, Layout
from scaffold.formats import keys
from scaffold.formats.conflict_hunks import select_my_side
from scaffold.formats.keys import ABSENT
from scaffold.formats.merge_result import ConflictResolution, MergeResult
from scaffold.install import locations
from scaffold.install.answers import answer_validation, resolution, target
from scaffold.install.answers.target import InstallTarget
from scaffold.install.merge import answer_layers
from scaffold.install.merge.merge_sides import MergeInputs
from scaffold.install.request import InstallRequest
from scaffold.install.state.install_state import InstallState
from scaffold.setup import answers_file, bundled, provenance
from scaffold.setup.answers import SET_QUESTIONS, Answers
from scaffold.setup.state_format import CorruptStateError
from scaffold.system.files import Key

_SET_QUESTIONS = (*SET_QUESTIONS, "left_alone")  # Stored as sorted lists.


def read_working_answers(layout: Layout, request: InstallRequest) -> Answers | None:
    """Return the answers in the working file, or None if the merge left it unreadable."""
    text = locations.read_file(layout, ANSWERS) or ""
    if request.keep_recorded:
        return answers_file.parse_answers_file(select_my_side(text)).answers
    try:
        return answers_file.parse_answers_file(text).answers
    except CorruptStateError:
        return None


def build_target(
    layout: Layout,
    request: InstallRequest,
    sides: MergeInputs[InstallState],
    working: Answers | None,
    result: MergeResult,
) -> InstallTarget:
    """Render the merged answers. An answer that the user edited in `working` stands."""
    newer = _select_template_side(sides)
    assert newer.base is not None
    questions = bundled.load_index().questionnaire.questions
    defaults = {name: question.default for name, question in questions.items() if question.when}
    ancestor, *changed = (defaults | (side.base.answers if side.base else {}) for side in sides)
    working = working and defaults | working
    if working and request.keep_recorded:
        changed = [working, working]
    # To take one side of the file whole resolves no answer.
    manual = working if working and working not in changed else None
    if request.overrides.questions:  # An answer given to this run resolves a conflict.
        templates = (newer.base.updated(answers=answers) for answers in changed)
        changed = [resolution.resolve_answers(layout, request, template) for template in templates]

    if any(side.get("extends") for side in (ancestor, *changed)):
        answers = MergeInputs(ancestor, *(defaults | side for side in changed))
        merged = _merge_layers(answers, manual, result)
    else:
        merged = _merge_values(ancestor, changed[0], changed[1], manual, result, ())
    dropped_roles = {name for side in changed for name in side["added_roles"]}
    merged = answer_validation.drop_agent_answers(merged, dropped_roles - {*merged["added_roles"]})
    merged = resolution.resolve_answers(layout, request, newer.base.updated(answers=merged))
    is_rendered = merged == defaults | newer.base.answers and not newer.is_rendering_stale
    is_sync = not request.command_spec.reinfers_answers
    # An answer that either branch made explicit is no longer an inferred one.
    my_inferred, their_inferred = (side.state.inferred_answers.items() for side in sides[1:])
    inferred: Answers = dict(sorted(my_inferred & their_inferred))
    if is_sync and is_rendered and not target.is_from_bundled_template(newer):
        return InstallTarget(newer.base, inferred_answers=inferred)
    # A change of variant validates the other side's answers, whichever side made it.
    setups = (side.base.setup for side in sides[1:] if side.base)
    setup = next((s for s in setups if s.variant != merged["variant"]), newer.base.setup)
    previous = newer.updated(base=newer.base.updated(setup=setup), applied_markers=[])
    merged_target = target.render_target(layout, request, previous, merged)
    return merged_target.updated(
        inferred_answers=resolution.drop_explicit_answers(inferred, request.overrides)
    )


def _merge_layers(
    sides: MergeInputs[Answers], manual: Answers | None, result: MergeResult
) -> Answers:
    """Merge the team's layer and the repository's own separately, and return effective answers."""
    ancestor, mine, theirs = map(answer_layers.extract_bookkeeping, sides)
    edited = manual and answer_layers.extract_bookkeeping(manual)
    if mine["extends"] != theirs["extends"]:  # The values of two team files must not mix.
        old_source, my_source, their_source = (side["extends"] for side in sides)
        manual_source = manual["extends"] if manual else None
        source = _merge_values(
            old_source, my_source, their_source, manual_source, result, ("extends",)
        )
        team = {
            "extends": source,
            "inherited": (theirs if source == their_source else mine)["inherited"],
        }
        mine, theirs, edited = mine | team, theirs | team, edited and edited | team
    bookkeeping = _merge_values(ancestor, mine, theirs, edited, result, ())
    old_own, my_own, their_own = answer_layers.extract_own_layers(sides, manual)
    own = _merge_values(old_own, my_own, their_own, None, result, ())
    return answer_layers.combine_layers(bookkeeping, own)


def merge_sets(ancestor: list[str], mine: list[str], theirs: list[str]) -> list[str]:
    return sorted({*mine, *theirs} - ({*ancestor} - ({*mine} & {*theirs})))


def _merge_values(
    ancestor: Any, mine: Any, theirs: Any, manual: Any, result: MergeResult, key: Key
) -> Any:
    """Merge one answer. `manual` is its value after the user edited the file, or None."""
    if isinstance(mine, dict) and isinstance(theirs, dict):
        old, edited = (value if isinstance(value, dict) else {} for value in (ancestor, manual))
        merged = {}
        for name in mine | theirs | edited:
            values = (old.get(name, ABSENT), mine.get(name, ABSENT), theirs.get(name, ABSENT))
            edit = None if manual is None else edited.get(name, ABSENT)
            merged[name] = _merge_values(*values, edit, result, (*key, name))
        return {name: value for name, value in merged.items() if value is not ABSENT}
    if manual is not None and (manual not in (mine, theirs) or ancestor not in (mine, theirs)):
        return manual
    if mine == theirs or ancestor in (mine, theirs):
        return theirs if mine == ancestor else mine
    if key[-1] in _SET_QUESTIONS:
        return merge_sets(*([] if value is ABSENT else value for value in (ancestor, mine, theirs)))
    reason = f"both branches changed the answer `{keys.format_key(key)}`"
    choice = result.resolve_conflict(reason, keys.format_value(mine), keys.format_value(theirs))
    return theirs if choice is ConflictResolution.THEIRS else mine


def _select_template_side(sides: MergeInputs[InstallState]) -> InstallState:
    """Return the side that changed the template or, if both did, the side with the newer one."""
    ancestor, mine, theirs = (s.base and (s.base.release, s.base.revision) for s in sides)
    if ancestor in (mine, theirs):
        return sides.theirs if ancestor == mine else sides.mine
    assert sides.mine.base is not None and sides.theirs.base is not None
    is_theirs_newer = provenance.is_older_template(sides.mine.base, sides.theirs.base)
    return sides.theirs if is_theirs_newer else sides.mine
