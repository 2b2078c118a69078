"""Run the classifier with `codex exec`, without the user's instructions, tools or programs."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

import psutil

from scaffold.codex import cli_options, config
from scaffold.codex.catalog import Profile
from scaffold.codex.effective_config import PROFILE_SUFFIX, ConfigLoader, EffectiveConfig
from scaffold.codex.layout import get_codex_home
from scaffold.codex.linked_home import create_linked_home
from scaffold.hook import threads
from scaffold.hook.routing import provider
from scaffold.system import executables, files, git, paths, processes, staging
from scaffold.system.errors import CommandError, CommandTimeoutError

_USER_INSTRUCTION_FILES = ("AGENTS.md", "AGENTS.override.md")
_PROFILE = "orchestrator-classifier"
_UNUSED_FEATURES = ("shell_tool", "view_image", "goals", "sleep_tool", "image_generation")
_MINIMAL_CONFIG_OVERRIDES = (
    'developer_instructions=""',
    "project_doc_max_bytes=0",
    "project_root_markers=[]",
    "skills.include_instructions=false",
    "include_permissions_instructions=false",
    "include_environment_context=false",
    "tools.experimental_request_user_input.enabled=false",
    "features.memories=false",
    *(f"features.{name}=false" for name in _UNUSED_FEATURES),
)


class ClassifierCall(NamedTuple):
    profile: Profile
    instructions: str  # Replaces Codex's built-in instructions.
    prompt: str
    schema: files.Table  # The JSON schema of the response.


class CallerSession(NamedTuple):
    """The Codex session that ran the hook."""

    cwd: str
    provider: str | None  # None for an ephemeral session, which has no log to name it.
    scratch_directory: str  # Holds the call's files, and is deleted after the call.


def run_classifier(call: ClassifierCall, session: CallerSession, timeout: float) -> bytes:
    """Return the model's last message. Raise CommandError if `call` fails or exceeds `timeout`."""
    codex_process, loader = _find_codex_process(), ConfigLoader()
    # Convert SIGTERM to SystemExit, so that the cleanup here and in `processes` runs.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        provider_name = provider.require_known_provider(
            session.provider, _get_command_line(codex_process), loader
        )
        executable = _find_codex_executable(session.cwd, codex_process)
        user_config = loader.load_config(None)
        arguments = _prepare_call(call, executable, user_config, session.scratch_directory)
        home, provider_options = _prepare_home(
            provider_name, user_config, session.scratch_directory
        )
        command = [executable, *arguments, *provider_options, "-"]
        environment = os.environ | {"CODEX_HOME": home}
        prompt = call.prompt.encode("utf-8", "replace")
        result = processes.run_process(
            command, timeout, session.scratch_directory, prompt, environment
        )
    except subprocess.TimeoutExpired:
        raise CommandTimeoutError("the classifier timed out") from None
    except OSError as error:
        raise CommandError(f"the classifier failed to start ({error.strerror})") from None
    finally:
        shutil.rmtree(session.scratch_directory, ignore_errors=True)
    if result.returncode:
        raise CommandError("the classifier failed")
    return result.stdout


def _prepare_call(
    call: ClassifierCall, executable: str, user_config: EffectiveConfig, scratch_directory: str
) -> list[str]:
    """Write the files for `call`, and return the Codex arguments. No file contains the prompt."""
    empty_directory, schema_path, instructions_path = (
        os.path.join(scratch_directory, name)
        for name in ("empty", "schema.json", "instructions.md")
    )
    os.makedirs(empty_directory)
    staging.create_file(schema_path, json.dumps(call.schema))
    staging.create_file(instructions_path, call.instructions)
    option_builder = cli_options.load_option_builder(executable, "exec")
    return [
        *("exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", "-C", empty_directory),
        *("-m", call.profile.model, "--output-schema", schema_path),
        *option_builder.build_effort_options(call.profile.effort),
        *option_builder.build_no_spawn_options(),
        *option_builder.build_setting_options("--web-search", "web_search", "disabled"),
        *config.build_isolation_options(user_config.get_table(())),
        *cli_options.build_config_options(
            *_MINIMAL_CONFIG_OVERRIDES,
            f"model_instructions_file={json.dumps(instructions_path, ensure_ascii=False)}",
        ),
    ]


def _prepare_home(
    provider_name: str, user_config: EffectiveConfig, scratch_directory: str
) -> tuple[str, list[str]]:
    """Return the Codex home directory for the call, and the options that select `provider_name`."""
    home = os.path.abspath(get_codex_home())
    has_instructions = any(
        os.path.lexists(os.path.join(home, name)) for name in _USER_INSTRUCTION_FILES
    )
    is_default_provider = provider_name == user_config.provider
    if is_default_provider and not has_instructions:
        return home, []
    linked_home = os.path.join(scratch_directory, "home")
    excluded_names = (*_USER_INSTRUCTION_FILES, threads.DIRECTORY)
    is_linked = create_linked_home(linked_home, excluded_names, user_config)
    if is_default_provider:
        return linked_home if is_linked else home, []
    setting = f"model_provider={json.dumps(provider_name, ensure_ascii=False)}"
    if not is_linked:
        return home, cli_options.build_config_options(setting)
    # Newer versions deprecate the override in favor of a profile, which needs a private home.
    staging.create_file(os.path.join(linked_home, _PROFILE + PROFILE_SUFFIX), setting)
    return linked_home, ["--profile", _PROFILE]


def _find_codex_process() -> psutil.Process | None:
    with suppress(psutil.Error, OSError):
        for process in psutil.Process().parents():
            if process.name().startswith("codex"):
                return process
    return None


def _get_command_line(process: psutil.Process | None) -> list[str] | None:
    with suppress(psutil.Error, OSError):
        return process.cmdline() if process else None
    return None


def _find_codex_executable(cwd: str, codex_process: psutil.Process | None) -> str:
    """Return `codex` from a PATH entry outside the repository, or else this session's binary."""
    repository = os.path.realpath(git.find_root(cwd) or cwd)
    entries = os.environ.get("PATH", "").split(os.pathsep)
    external_entries = [
        entry for entry in entries if not paths.is_inside(os.path.realpath(entry), repository)
    ]
    if executable := executables.find_executable("codex", os.pathsep.join(external_entries)):
        return executable
    with suppress(psutil.Error, OSError):
        if codex_process:
            return codex_process.exe()
    raise CommandError("the classifier failed: `codex` is not on PATH")
