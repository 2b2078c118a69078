"""Plan an experiment, and refuse one that could not give a result, before it spends anything."""

import os
from collections.abc import Iterator, Mapping, Sequence

from scaffold.codex import catalog, config, prices, user_catalog
from scaffold.codex.effective_config import EffectiveConfig, load_effective_config
from scaffold.codex.layout import find_default_project, get_role_path
from scaffold.codex.sandbox_selection import READ_ONLY, Sandbox, select_sandbox
from scaffold.install.request import AnswerOverrides
from scaffold.session import session_files
from scaffold.session.guard_check import check_guard_available
from scaffold.session.session_setup import SessionSetup, check_parent_served, resolve_session_setup
from scaffold.system import executables, files, git
from scaffold.system.errors import ConfigError, UsageError
from scaffold.system.values import Value

INSTALLED = "installed"  # The name of the setup in effect, wherever a preset can be named.


class ExperimentOptions(Value, frozen=True):
    task_path: str
    max_cost: float  # In USD, for all runs together.
    run_count: int  # For each preset.
    checks: Sequence[str]
    prepare_command: str | None


class Candidate(Value, frozen=True):
    """One preset in an experiment."""

    name: str
    session: SessionSetup
    parent_model: str
    role_models: dict[str, str]
    warning: str | None


class Experiment(Value, frozen=True):
    options: ExperimentOptions
    task: str
    checks: Sequence[str]
    candidates: list[Candidate]
    codex: str
    repository: str
    project_root: str
    commit: str
    has_uncommitted_changes: bool
    effective_config: EffectiveConfig
    sandbox: Sandbox

    def iter_runs(self) -> Iterator[tuple[Candidate, int]]:
        """Yield each candidate and run number, interleaved, so that drift affects all alike.

        The order alternates, because a run finds the prompt cache warmed by the one before it.
        """
        for number in range(1, self.options.run_count + 1):
            for candidate in self.candidates[:: 1 if number % 2 else -1]:
                yield candidate, number


def plan_experiment(
    options: ExperimentOptions, presets: Mapping[str, AnswerOverrides]
) -> Experiment:
    """Return the experiment for the project around the working directory."""
    task = _read_task(options.task_path)
    codex = executables.require_executable("codex", "This command")
    project_root = find_default_project().root
    repository = git.find_root(project_root)
    commit = git.resolve_revision(repository, "HEAD") if repository else None
    if repository is None or commit is None:
        raise UsageError(
            f"Every run starts from the last commit, and {project_root} has none. "
            "Run this in a git repository that has a commit."
        )
    effective_config = load_effective_config(project_root)
    sandbox = select_sandbox(project_root)
    if sandbox.name == READ_ONLY:
        raise ConfigError(
            f"No run could change a file: Codex is read-only here, because {sandbox.reason}. "
            "Change that, then run this command again."
        )
    candidates = [
        _plan_candidate(name, resolve_session_setup(project_root, overrides, effective_config))
        for name, overrides in presets.items()
    ]
    installed = candidates[0].session.installed
    checks = options.checks or (installed.setup.verify if installed else [])
    if not checks:
        raise UsageError(
            "Nothing says whether a run passed. Give a command that does, as in "
            '--check "make test", or record one with --verify.'
        )
    return Experiment(
        options=options,
        task=task,
        checks=checks,
        candidates=candidates,
        codex=codex,
        repository=repository,
        project_root=project_root,
        commit=commit,
        has_uncommitted_changes=bool(
            git.run_git(repository, "--no-optional-locks", "status", "--porcelain", "-uno")
        ),
        effective_config=effective_config,
        sandbox=sandbox,
    )


def _read_task(path: str) -> str:
    text = files.read_text(path)
    if text is None:
        raise UsageError(
            f"There is no task file {path}. Write the prompt into a file, and name it."
        )
    text = text.removeprefix(files.BOM).replace("\r\n", "\n").strip()
    if not text:
        raise UsageError(f"{path} is empty. Write the prompt for the task into it.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UsageError(f"{path} is not UTF-8, which Codex requires. Save it as UTF-8.") from None
    return text


def _plan_candidate(name: str, session: SessionSetup) -> Candidate:
    if name == INSTALLED and session.installed is None:
        raise UsageError(
            f"No setup is installed in {os.getcwd()}. Run `orchestrator init`, or name the presets "
            "to compare, as in --preset cheap --preset solo."
        )
    if session.rendered and session.rendered.setup.routed:
        raise UsageError(
            f"{name} uses the routed variant, whose classifier keeps no log, so --max-cost could "
            "not count its requests. Name other presets with --preset."
        )
    warning = check_guard_available(session)
    check_parent_served(session)
    profile, effective_config = session.parent_profile, session.effective_config
    parent_model = (
        (profile and profile.model)
        or effective_config.get_string(config.MODEL)
        or catalog.find_default_model(user_catalog.get_catalog(effective_config) or {})
    )
    if not parent_model:
        raise ConfigError(
            f"Codex does not say which model would lead {name}, so its price is unknown. "
            "Set `model` in your Codex config."
        )
    role_models = dict(_iter_role_models(session))
    for model in (parent_model, *role_models.values()):
        if prices.compute_request_cost(model, input_tokens=0, output_tokens=0) is None:
            raise ConfigError(
                f"{name} runs {model}, which has no list price, so --max-cost could not be held. "
                "Update the package genai-prices, or choose another model."
            )
    return Candidate(name, session, parent_model, role_models, warning)


def _iter_role_models(session: SessionSetup) -> Iterator[tuple[str, str]]:
    """Yield each role and its model, with the user's edits, except a role that cannot run."""
    if session.rendered is None:
        return
    texts = session_files.build_session_files(session)
    for name in session_files.list_session_roles(session, session.rendered):
        path = get_role_path(name)
        model = config.get_string(files.parse_toml(texts[path], path), config.MODEL)
        is_unavailable = session.rendered.setup.roles[name].fallback and model not in (
            user_catalog.get_catalog(session.effective_config) or {}
        )
        if model and not is_unavailable:
            yield name, model
