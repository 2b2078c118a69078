"""Run one install request in many directories, in parallel if there are enough of them."""

from collections.abc import Callable, Generator, Sequence
from functools import partial

import click

from scaffold.cli import error_handler
from scaffold.codex import user_catalog
from scaffold.codex.layout import Layout
from scaffold.formats.merge_result import ConflictResolution, MergeConflict
from scaffold.install import operation
from scaffold.install.report.result import InstallResult
from scaffold.install.request import InstallRequest
from scaffold.setup import provenance
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system.errors import Exit, OrchestratorError

ConflictPrompt = Callable[[Layout, MergeConflict], ConflictResolution | None]

MIN_PARALLEL_REPOSITORIES = 16


def iter_results(
    request: InstallRequest, layouts: Sequence[Layout], prompt_conflict: ConflictPrompt | None
) -> Generator[InstallResult, None, None]:
    """Yield the result of `request` for each of `layouts`, in the same order."""
    if len(layouts) < MIN_PARALLEL_REPOSITORIES or request.template or request.ref:
        yield from (_run_request(request, layout, prompt_conflict) for layout in layouts)
        return
    from scaffold.system import parallel

    first_layout, *other_layouts = layouts
    # Child processes inherit the modules and caches that this call loads.
    yield _run_request(request, first_layout, prompt_conflict)
    if request.command_spec.is_read_only:
        # Load before forking: child processes cannot share the pipe to Codex.
        user_catalog.get_catalog()
    outputs = parallel.map_unordered(
        partial(_run_without_prompts, request), list(enumerate(other_layouts)), per_core=3
    )
    results_by_index: dict[int, InstallResult | None] = {}
    for index, layout in enumerate(other_layouts):
        while index not in results_by_index:
            results_by_index.update([next(outputs)])
        result = results_by_index.pop(index)
        needs_prompt = result is not None and prompt_conflict is not None and result.conflicts
        yield (
            _run_request(request, layout, prompt_conflict)
            if result is None or needs_prompt
            else result
        )


def _run_request(
    request: InstallRequest, layout: Layout, prompt_conflict: ConflictPrompt | None
) -> InstallResult:
    """Run `request` in `layout`. Any exception, even a bug, fails only this repository."""
    try:
        return operation.run_operation(
            layout, request, partial(prompt_conflict, layout) if prompt_conflict else None
        )
    except (click.Abort, BrokenPipeError):
        raise
    except Exception as error:
        return InstallResult(layout, Exit.REFUSED, error_handler.describe_error(error)[1])


def _run_without_prompts(
    request: InstallRequest, indexed_layout: tuple[int, Layout]
) -> tuple[int, InstallResult | None]:
    """Return the index and the result, or None as the result to defer to the main process.

    A project that uses a fork or a remote team file is deferred, so that each is fetched only once.
    """
    from scaffold.setup import installed

    index, layout = indexed_layout
    try:
        base = installed.read_installed_template(layout)
    except (OrchestratorError, OSError):  # The main process retries, and reports the error.
        return index, None
    is_fork = base is not None and not provenance.uses_bundled_template(base)
    if is_fork or _needs_team_file_fetch(request, base):
        return index, None
    return index, _run_request(request, layout, None)


def _needs_team_file_fetch(request: InstallRequest, base: RenderedTemplate | None) -> bool:
    source = request.overrides.extends
    if not source and base and request.command_spec.reads_team_file:
        source = base.answers.get("extends")
    if not source:
        return False
    from scaffold.setup import team_file

    return team_file.needs_fetch(source)
