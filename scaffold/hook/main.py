"""Run the hook. It always exits 0, because on exit code 2 Codex discards the user's prompt."""

import gc
import os
import sys


def main() -> None:
    gc.disable()  # The process is too short-lived to benefit. This precedes the imports.
    import json

    from scaffold.hook import dispatch, replies
    from scaffold.system.errors import OrchestratorError, format_error

    try:
        if sys.stdin.isatty():
            reply = replies.notify_user("Codex runs this command. Install it with `init --guard`.")
        else:
            fields = json.loads(sys.stdin.buffer.read())
            reply = dispatch.dispatch_event(
                fields,
                is_user_level="--user" in sys.argv[1:],
                only_other_tools="--other-tools" in sys.argv[1:],
            )
    except KeyboardInterrupt:
        return
    except (OrchestratorError, OSError) as error:
        reply = replies.notify_user(format_error(error))
    except Exception as error:  # Show only the type: the message could quote the prompt.
        error_type = type(error).__name__
        reply = replies.notify_user(f"the hook failed ({error_type}). Run `orchestrator doctor`.")
    if reply:
        sys.stdout.write(json.dumps(reply))
        sys.stdout.flush()
    os._exit(0)  # Finalizing the interpreter would add a tenth to the run time.
