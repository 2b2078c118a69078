"""Fake Orca's command line. Its terminals show screens captured from the real Codex.

A terminal stays connected when Codex exits, because its shell keeps running.

Each call starts a process, and importing json or pathlib would take most of its time. So the state
is stored with marshal, and `encode_json` formats the reply.
"""

import marshal
import os
import sys
from _json import encode_basestring_ascii

STATE = os.path.join(os.environ["HOME"], "orca.state")
AFTER_ENTER = {"trust": "ready", "draft": "working", "idle-draft": "working-again"}
DRAFTS = {"ready": "draft", "idle": "idle-draft"}


class FakeOrcaError(Exception):
    pass


def read_text(path):
    with open(path, encoding="utf-8") as file:
        return file.read()


def save_state(orca):
    with open(STATE, "wb") as file:
        marshal.dump(orca, file)


def encode_json(value):
    if isinstance(value, dict):
        members = (f"{encode_json(key)}:{encode_json(item)}" for key, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(encode_json, value)) + "]"
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    return "null" if value is None else str(value).lower()


def create_terminal(orca, path, command):
    """Create a terminal. Codex replaces its title, and some Orca versions omit incarnationId."""
    handle = f"term_{len(orca['calls'])}"
    terminal = {"handle": handle, "incarnationId": "1", "worktreePath": path, "connected": True}
    terminal |= {"title": "codex", "command": command, "screen": "trust"}
    is_known = path in orca["repos"]
    if is_known or orca["opens_anyway"]:
        orca["terminals"].append(terminal)
    if orca["kills_caller"]:
        save_state(orca)
        import signal

        os.kill(os.getppid(), signal.SIGKILL)
        sys.exit()  # The test now reads STATE, so it must not be written again.
    if not is_known:
        raise FakeOrcaError(orca["unknown_worktree"])
    return {"handle": handle} | ({"incarnationId": "1"} if orca["names_incarnation"] else {})


def handle_command(orca, arguments):
    def get_option(name):
        return arguments[arguments.index(name) + 1] if name in arguments else None

    orca["up"] |= arguments[0] == "open"
    if arguments[0] in ("status", "open"):
        return {"runtime": {"reachable": orca["up"]}}
    if not orca["up"]:
        raise FakeOrcaError("runtime_unavailable")
    if arguments[0] == "repo":
        return {"repos": [{"id": path, "path": path} for path in orca["repos"]]}
    terminals = orca["terminals"]
    if arguments[1] == "list":
        return {"terminals": terminals, "totalCount": len(terminals), "truncated": False}
    if arguments[1] == "create":
        path = get_option("--worktree").removeprefix("path:")
        return {"terminal": create_terminal(orca, path, get_option("--command"))}
    terminal = next(
        (candidate for candidate in terminals if candidate["handle"] == get_option("--terminal")),
        None,
    )
    if not terminal:
        raise FakeOrcaError("terminal_handle_stale")
    if arguments[1] == "close":
        terminals.remove(terminal)
        return {"close": {"handle": terminal["handle"], "ptyKilled": True}}
    if arguments[1] == "read":
        path = os.path.join(orca["screens"], f"{terminal['screen']}.txt")
        tail = read_text(path).splitlines() if os.path.exists(path) else [terminal["screen"]]
        return {"terminal": {"status": "running", "source": "screen", "tail": tail}}
    if get_option("--text"):
        if terminal["screen"] == "trust":
            raise FakeOrcaError("agent_prompt_blocked")
        terminal["screen"] = DRAFTS[terminal["screen"]]
    if terminal["screen"] != "trust" and orca["lost_enters"]:
        orca["lost_enters"] -= 1
    else:
        terminal["screen"] = AFTER_ENTER.get(terminal["screen"], terminal["screen"])
    warnings = ["No turn start was observed"]
    return {
        "send": {"accepted": True, "prompt": {"stages": ["input_accepted"]}},
        "warnings": warnings,
    }


def main():
    with open(STATE, "rb") as file:
        orca = marshal.load(file)
    orca["calls"].append(sys.argv[1:])
    try:
        reply = {"ok": True, "result": handle_command(orca, sys.argv[1:])}
    except FakeOrcaError as error:
        reply = {"ok": False, "error": {"code": str(error), "message": "no"}}
    save_state(orca)
    print(encode_json(reply))
    sys.exit(not reply["ok"])


if __name__ == "__main__":
    main()
