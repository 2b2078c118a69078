import json

from tests.usage.app_server import start_app_server


def approve_hooks(test_env):
    """Write the approvals that Codex's /hooks command would write to the user config."""
    with start_app_server(test_env) as app:
        hooks = app.send_request("hooks/list", cwds=[str(test_env.repo)])["data"][0]["hooks"]
    for hook in hooks:
        approval = f'trusted_hash = "{hook["currentHash"]}"'
        test_env.append_text(
            test_env.user_config, f"[hooks.state.{json.dumps(hook['key'])}]\n{approval}\n"
        )
