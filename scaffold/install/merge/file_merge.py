"""Plan the managed files after a git merge.

Git has merged the user's text already, so a working file without conflict markers is upgraded like
any other. A file with markers is split into its two sides. Each side, and the ancestor, is upgraded
to the target in memory. The differences that remain are the user's, and merge by position.
"""

from scaffold.codex.layout import SHARED
from scaffold.formats import conflict_hunks, documents
from scaffold.formats.conflict_hunks import collect_lines
from scaffold.formats.merge_result import ConflictResolution, ResolutionChoices
from scaffold.install.merge.answers_merge import merge_sets
from scaffold.install.merge.file_versions import FileVersions
from scaffold.install.merge.merge_sides import FileTexts, MergeInputs
from scaffold.install.planning import plan
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.planning.snapshot import Snapshot
from scaffold.install.request import InstallRequest
from scaffold.install.state.install_state import InstallState
from scaffold.install.state.state_file import SharedFileState, StateFile
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system.values import Value


class FileMerger(Value, frozen=True):
    request: InstallRequest
    local: Snapshot
    target: RenderedTemplate
    sides: MergeInputs[InstallState]
    files: list[FileVersions]
    has_new_files: bool  # False if git may lack the new files of a side, as it does for a stash.

    def merge_files(self, resolutions: ResolutionChoices) -> PlanBuilder:
        splits = {file.path: pair for file in self.files if (pair := file.split_sides(self.files))}
        mine = self._upgrade_files({path: pair[0] for path, pair in splits.items()}, resolutions)
        for file in self.files:
            if file.has_new_markers and file.path not in (*splits, *mine.paths_with_markers):
                mine.report_conflict_markers(file.path, file.working or "")
        if not splits:
            return mine
        theirs = self._upgrade_files({path: pair[1] for path, pair in splits.items()}, resolutions)
        # A conflict in the ancestor shows on both sides, unless they have resolved it.
        choices = resolutions.updated(default=resolutions.default or ConflictResolution.MINE)
        texts = {file.path: file.committed.ancestor for file in self.files}
        ancestor = self._upgrade_files(texts, choices, self.sides.ancestor)
        for file in self.files:
            if file.path in splits:
                self._merge_upgraded_file(file, MergeInputs(ancestor, mine, theirs))
        return mine

    def _upgrade_files(
        self, texts: FileTexts, choices: ResolutionChoices, installed: InstallState | None = None
    ) -> PlanBuilder:
        local = self.local.updated(texts=self.local.texts | texts)
        installed = installed or self._build_install_state(local.texts)
        builder = PlanBuilder(self.request, installed, local, self.target, choices)
        plan.merge_files(builder)
        builder.local = self.local
        return builder

    def _build_install_state(self, texts: FileTexts) -> InstallState:
        """Return the merged state of both sides, with the merge bases that fit `texts`."""
        states = [side.state for side in self.sides]
        bases, shared = {}, {}
        for file in self.files:
            base = file.find_base(texts[file.path], has_new_files=self.has_new_files)
            if base is not None:
                bases[file.path] = base
                if file.path in SHARED:
                    sides = MergeInputs(*(state.shared.get(file.path) for state in states))
                    shared[file.path] = _merge_shared_states(file.path, sides, base)
        template = self.target.updated(files=bases)
        state = StateFile(
            shared,
            owned={p: documents.compute_content_digest(p, bases[p]) for p in template.owned_files},
            user_owned=merge_sets(*(state.user_owned for state in states)),
            stubbed_roles=merge_sets(*(state.stubbed_roles for state in states)),
            directories=self.sides.mine.state.directories,
        )
        return InstallState(template, state, [])

    def _merge_upgraded_file(self, file: FileVersions, builders: MergeInputs[PlanBuilder]) -> None:
        """Merge the upgraded versions of `file` into `builders.mine`."""
        path, builder = file.path, builders.mine
        result, their_result = (side.get_merge_result(path) for side in builders[1:])
        result.conflicts[:] = dict.fromkeys([*result.conflicts, *their_result.conflicts])
        result.has_markers |= their_result.has_markers
        note_count = len(result.notes)
        ancestor, mine, theirs = (side.texts[path] for side in builders)
        if mine is not None and theirs is not None:
            committed = [text or "" for text in file.committed[1:]]
            mine = conflict_hunks.merge_sides(
                path, ancestor or "", [mine, theirs], committed, result
            )
        builder.texts[path] = theirs if mine is None else mine
        sources = self.files if path not in SHARED and file.has_new_markers else [file]
        known_lines = collect_lines(t for f in sources for t in (*f.committed, *f.rendered))
        result.discards_user_text |= (
            their_result.discards_user_text
            or len(result.notes) > note_count  # The user chose a side.
            or not collect_lines([file.working])
            <= known_lines | collect_lines([builder.texts[path]])
        )
        if path in builder.shared:
            states = MergeInputs(None, builder.shared[path], builders.theirs.shared.get(path))
            builder.shared[path] = _merge_shared_states(path, states, builder.shared[path].base)


def _merge_shared_states(
    path: str, states: MergeInputs[SharedFileState | None], base: str
) -> SharedFileState:
    mine, theirs = states.mine or states.theirs, states.theirs or states.mine
    assert mine is not None and theirs is not None
    sides = (states.ancestor or SharedFileState(""), mine, theirs)
    # The padding of config.toml belongs to the top-level keys.
    tables = (documents.parse_document(path, text).values() for text in (base, mine.base))
    has_keys, has_my_keys = (not all(isinstance(value, dict) for value in t) for t in tables)
    return mine.updated(
        base=base,
        padding=mine.padding if has_keys == has_my_keys else theirs.padding,
        user_owned=merge_sets(*(side.user_owned for side in sides)),
        skipped_groups=merge_sets(*(side.skipped_groups for side in sides)),
        overridden_values=theirs.overridden_values | mine.overridden_values,
    )
