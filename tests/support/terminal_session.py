"""Run a command on a pseudo-terminal."""

import os
import pty
import subprocess
import termios
import threading
from contextlib import contextmanager, suppress

from scaffold.system.processes import terminate_process_tree

_CURSOR_QUERY, _CURSOR_REPORT = b"\x1b[6n", b"\x1b[1;1R"


class TerminalSession:
    def __init__(self, descriptor, process):
        self.descriptor, self.process = descriptor, process
        self.output = b""  # Everything that the command has written, with its escape sequences.

    def send_keys(self, text):
        os.write(self.descriptor, text.encode())

    def read_until_closed(self):
        with suppress(OSError):
            while chunk := os.read(self.descriptor, 65536):
                self.output += chunk
                os.write(self.descriptor, _CURSOR_REPORT * chunk.count(_CURSOR_QUERY))


@contextmanager
def start_terminal_session(test_env, *command):
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (40, 120))
    process = subprocess.Popen(
        command,
        cwd=test_env.repo,
        env=test_env.variables | {"TERM": "xterm-256color"},
        preexec_fn=lambda: os.login_tty(terminal),
    )
    os.close(terminal)
    session = TerminalSession(controller, process)
    reader = threading.Thread(target=session.read_until_closed, daemon=True)
    reader.start()
    try:
        yield session
    finally:
        terminate_process_tree(process.pid, grace_period=0)
        process.wait()
        reader.join(5)
        os.close(controller)
