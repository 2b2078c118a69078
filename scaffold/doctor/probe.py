"""Query Codex for what it loaded, without calling a model or starting a thread or MCP server."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from scaffold.codex import app_server, config, versions
from scaffold.codex.catalog import Catalog, CatalogModel
from scaffold.codex.layout import get_codex_home
from scaffold.doctor import responses
from scaffold.doctor.finding import Finding, FindingCode
from scaffold.system import files, processes
from scaffold.system.files import Table

_VERSION_HINT = (
    f"Run `codex --version`. If it is older than {versions.MIN_VERSION}, run `codex update`. "
    f"If it is newer than {versions.MAX_TESTED_VERSION}, update orchestrator."
)
_MAX_ERROR_LENGTH = 300


class ProbeError(Exception):
    """The probe got no usable response from Codex. `finding` has the cause and the fix."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.cause)
        self.finding = finding


class ProbeResult(NamedTuple):
    version: str
    codex_home: str
    requirements: responses.AdminRequirements
    config: Table  # Every layer, merged.
    is_untrusted: bool  # True if Codex disabled the project's config layer.
    config_warnings: list[str]
    model: str | None  # The parent model: the configured one, or else Codex's default.
    catalog: Catalog
    enabled_skills: dict[str, str]  # The name of each enabled skill, by its real path.
    skill_errors: dict[str, str]
    hooks: list[responses.LoadedHook]
    hook_warnings: list[str]
    prompt: str  # The text of the messages that open each conversation.
    role_descriptions: str | None  # From the schema of `spawn_agent`. None if that tool is absent.


def probe_codex(codex: str, directory: str, timeout: float) -> ProbeResult:
    with _convert_errors(codex, timeout):
        return _query_app_server(codex, directory, timeout)


def run_codex(
    command: list[str], directory: str, timeout: float
) -> subprocess.CompletedProcess[bytes]:
    with _convert_errors(command[0], timeout):
        return processes.run_process(command, timeout, directory, env=_build_environment())


@contextmanager
def _convert_errors(codex: str, timeout: float) -> Iterator[None]:
    """Raise ProbeError if `codex` times out, fails, or gives a malformed response."""
    try:
        yield
    except subprocess.TimeoutExpired:
        cause = f"Codex did not answer in {timeout:g} s."
        fix = "Check that `codex` starts in this directory, or allow longer with --timeout."
        raise ProbeError(Finding(FindingCode.CODEX_TIMEOUT, codex, cause, fix)) from None
    except (app_server.AppServerError, msgspec.DecodeError, UnicodeError, OSError) as error:
        raise ProbeError(_create_unreadable_finding(codex, error)) from None


def _build_environment() -> dict[str, str]:
    """Return the environment for Codex, with executable lookup in the working directory disabled.

    On Windows, npm's codex.cmd would otherwise prefer a `node` in the repository's directory.
    """
    return os.environ | {"NoDefaultCurrentDirectoryInExePath": "1"}


def _query_app_server(codex: str, directory: str, timeout: float) -> ProbeResult:
    with app_server.start_server(codex, directory, timeout, _build_environment()) as server:
        server.send_request("config/read", cwd=directory, includeLayers=True)
        server.send_request("configRequirements/read")
        server.send_request("skills/list", cwds=[directory])
        server.send_request("hooks/list", cwds=[directory])
        server.send_request("model/list", includeHidden=True, limit=1000)
        initialize_response = server.receive_result("initialize", responses.InitializeResponse)
        config_response = server.receive_result("config/read", responses.ConfigReadResponse)
        # The server runs concurrently.
        prompt = _read_prompt_input(codex, directory, timeout, config_response.config)
        requirements = server.receive_result(
            "configRequirements/read", responses.RequirementsResponse
        )
        skills = server.receive_result(
            "skills/list", responses.ListResponse[responses.SkillsListEntry]
        ).data
        hooks = server.receive_result(
            "hooks/list", responses.ListResponse[responses.HooksListEntry]
        ).data
        models = server.receive_result(
            "model/list", responses.ListResponse[responses.ModelListEntry]
        ).data

    version = re.search(r"/(\d\S*)", initialize_response.user_agent)
    default_model = next((model.model for model in models if model.is_default), None)
    return ProbeResult(
        version=version[1] if version else "",
        codex_home=initialize_response.codex_home or get_codex_home(),
        requirements=requirements.requirements or responses.AdminRequirements(),
        config=config_response.config,
        is_untrusted=any(
            layer.disabled_reason
            for layer in config_response.layers
            if layer.name.type == "project"
        ),
        config_warnings=server.config_warnings,
        model=config.get_string(config_response.config, config.MODEL) or default_model,
        catalog={model.model: _convert_catalog_entry(model) for model in models},
        enabled_skills={
            os.path.realpath(skill.path): skill.name
            for entry in skills
            for skill in entry.skills
            if skill.enabled
        },
        skill_errors={
            os.path.realpath(error.path): error.message
            for entry in skills
            for error in entry.errors
        },
        hooks=[hook for entry in hooks for hook in entry.hooks],
        hook_warnings=[warning for entry in hooks for warning in entry.warnings],
        prompt="\n".join(part.text for item in prompt for part in item.content),
        role_descriptions=_extract_role_descriptions(prompt),
    )


def _read_prompt_input(
    codex: str, directory: str, timeout: float, settings: Table
) -> list[responses.PromptItem]:
    # Without these options, the command would start the configured MCP servers.
    command = [codex, "debug", "prompt-input", *config.build_isolation_options(settings)]
    process = run_codex(command, directory, timeout)
    if process.returncode:
        raise app_server.AppServerError(files.decode_text(process.stderr))
    return msgspec.json.decode(process.stdout, type=list[responses.PromptItem])


def _convert_catalog_entry(model: responses.ModelListEntry) -> CatalogModel:
    efforts = [level.reasoning_effort for level in model.supported_reasoning_efforts]
    return CatalogModel(efforts, successor=model.upgrade, hidden=model.hidden)


def _extract_role_descriptions(prompt: list[responses.PromptItem]) -> str | None:
    tools = (tool for item in prompt for namespace in item.tools for tool in namespace.tools)
    spawn_tool = next((tool for tool in tools if tool.name == "spawn_agent"), None)
    if spawn_tool is None:
        return None
    return (
        config.get_string(spawn_tool.parameters, ("properties", "agent_type", "description")) or ""
    )


def _create_unreadable_finding(codex: str, error: Exception) -> Finding:
    error_text = " ".join(str(error).split())[-_MAX_ERROR_LENGTH:] or "it gave no reason."
    cause = f"Codex did not answer as expected: {error_text}"
    return Finding(FindingCode.CODEX_UNREADABLE, codex, cause, _VERSION_HINT)
