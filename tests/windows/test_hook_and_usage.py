"""Test the hook executable and `usage` with Windows paths."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.routing.hook import DEEP, HookResponse
from tests.usage.logs import ASTRA, SessionLogBuilder, build_usage
from tests.windows.environment import HOOK, ORCHESTRATOR

PATH_FORMS = {
    "exact": str,
    "lower case": lambda path: str(path).lower(),
    "prefixed": lambda path: rf"\\?\{path}",
}


def run_hook(test_env, *options, cwd=None, **fields):
    event = {"cwd": str(cwd or test_env.repo), "session_id": "s", "turn_id": "1", "model": ASTRA}
    stdout = test_env.run_command(
        HOOK, *options, stdin=json.dumps(event | fields, ensure_ascii=False)
    ).out
    return HookResponse(json.loads(stdout or "{}"))


def run_spawn_hook(test_env, *options, cwd=None, task="job"):
    call = {"tool_name": "collaborationspawn_agent", "tool_input": {"task_name": task}}
    return run_hook(test_env, *options, cwd=cwd, hook_event_name="PreToolUse", **call)


@pytest.mark.parametrize("options", [[], ["--user"]])
def test_the_guard_gives_a_bare_spawn_the_default_role(test_env, options):
    test_env.run_cli("init", "--guard", *options)
    (inner := test_env.repo / "src").mkdir()
    assert (
        run_spawn_hook(test_env, *options, cwd=rf"\\?\{inner}").arguments["agent_type"]
        == "luna-worker"
    )


def test_parallel_hooks_share_the_spawn_limit(test_env):
    test_env.run_cli("init", "--max-spawns", "3")
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(lambda task: run_spawn_hook(test_env, task=task), "abcdefgh"))
    assert sum(not response.denial for response in responses) == 3


@pytest.mark.parametrize("options", [[], ["--user"]])
def test_a_prompt_is_routed_and_its_spawn_gets_that_model(test_env, options):
    test_env.run_cli("init", "--variant", "routed", *options)
    prompt = "Fix the SQL injection in the café's search form"
    response = run_hook(test_env, *options, hook_event_name="UserPromptSubmit", prompt=prompt)
    [(task, *_)] = response.tasks
    assert response.profiles == [DEEP]
    assert run_spawn_hook(test_env, *options, task=task).arguments["model"] == DEEP[0]


@pytest.mark.parametrize("path_form", PATH_FORMS)
def test_the_user_level_hook_is_inactive_in_a_trusted_project(test_env, path_form):
    test_env.run_cli("init", "--guard", "--user")
    test_env.run_cli("init")
    test_env.append_text(
        test_env.user_config, f"[projects]\n'{str(test_env.repo).upper()}' = 'not a table'\n"
    )
    assert run_spawn_hook(test_env, "--user").arguments["agent_type"] == "luna-worker"
    key = PATH_FORMS[path_form](test_env.repo)
    test_env.append_text(test_env.user_config, f"[projects.'{key}']\ntrust_level = 'trusted'\n")
    for format_path in PATH_FORMS.values():
        assert run_spawn_hook(test_env, "--user", cwd=format_path(test_env.repo)).reply == {}


def test_usage_counts_a_repository_however_its_path_was_logged(test_env):
    for format_path in PATH_FORMS.values():
        SessionLogBuilder(test_env, cwd=format_path(test_env.repo / "src")).add_request(
            build_usage(990)
        ).write_file()
    for other_directory in (f"{test_env.repo} 2", r"Q:\gone", "/home/me/repo"):
        SessionLogBuilder(test_env, cwd=other_directory).add_request(
            build_usage(50_000)
        ).write_file()
    [row] = test_env.run_command(
        ORCHESTRATOR, "usage", "--json", "--by", "repo", test_env.repo
    ).json["rows"]
    assert (row["repo"], row["total_tokens"]) == (str(test_env.repo), 3000) and row["cost"] > 0
    assert len(test_env.run_cli("usage", "--json", "--by", "repo", "--all").json["rows"]) == 4
