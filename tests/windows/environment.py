"""Provide the Windows test environment, with spaces and non-ASCII letters in its paths."""

import os
import sys
import sysconfig
from pathlib import Path

from tests.support.environment import TestEnvironment

SCRIPTS = Path(sysconfig.get_path("scripts"))
ORCHESTRATOR, HOOK = SCRIPTS / "orchestrator.exe", SCRIPTS / "orchestrator-hook.exe"


class WindowsEnvironment(TestEnvironment):
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.repo, self.home = self.root / "Mön Repo", self.root / "Zoë User"
        self.bin = self.root / "my bin"
        self.codex_home = self.home / ".codex"
        self.user_config = self.codex_home / "config.toml"
        self.codex_home.mkdir(parents=True)
        self.bin.mkdir()
        self.init_finds_codex = True  # A stand-in, if the test installs one.
        self.write_file(".git/HEAD", "ref: refs/heads/main\n")
        directories = (self.bin, sys.base_prefix, Path(os.environ["SYSTEMROOT"], "System32"))
        inherited = {name: value for name, value in os.environ.items() if name != "CODEX_HOME"}
        self.variables = inherited | {
            "PATH": os.pathsep.join(map(str, directories)),
            "USERPROFILE": str(self.home),
            "XDG_CACHE_HOME": f"{self.root}-cache",  # Outside the snapshots of `root`.
            "WIN_PD_OVERRIDE_LOCAL_APPDATA": str(self.home / "Local"),  # For platformdirs.
        }

    def install_program(self, name, script):
        """Install `script` on PATH as `name` with a batch file wrapper, as npm does."""
        self.write_file(self.bin / f"{name}.py", script)
        self.write_file(self.bin / f"{name}.cmd", f'@"{sys.executable}" "%~dp0{name}.py" %*\r\n')
