"""Install the wheel, and create a project and a Codex home that are one template version older."""

import shutil

from scaffold.codex.layout import AGENTS, CONFIG
from tests.support.environment import SKILL, TestEnvironment
from tests.support.upstream import UpstreamRepository

USER_INSTRUCTIONS = "# House rules\n\n" + "- Keep functions short and named.\n" * 80
USER_SETTINGS = '# Ours\napproval_policy = "never"\n\n[tools]\nweb_search = true\n'
ALL_ANSWER_OPTIONS = [
    "--parent=sol",
    "--guard",
    "--model=sol=gpt-6.1-sol",
    "--effort=luna-worker=medium",
    "--add-role=docs-writer=Changes to the manual",
    "--verify=make test",
    "--max-workers=2",
    "--with=reviewer",
    "--max-spawns=12",
    "--session-budget=5",
    "--disable-rule=sleep",
]


class BenchmarkContext:
    def __init__(self, root, runs):
        self.runs, self.test_env = runs, TestEnvironment(root)
        self.upstream = UpstreamRepository(self.test_env)
        test_env = self.test_env
        test_env.variables["XDG_CACHE_HOME"] = str(test_env.home / ".cache")
        self.cache_directory = test_env.home / ".cache/orchestrator"

        test_env.write_file(AGENTS, USER_INSTRUCTIONS)
        test_env.write_file(CONFIG, USER_SETTINGS)
        test_env.commit_all()
        self.uninstalled_project = self.copy_directory(test_env.repo, "bare")
        team_file = test_env.root / "team.yml"
        team_file.write_text("efforts: {reviewer: high}\n")
        self.answer_options = [*ALL_ANSWER_OPTIONS, f"--extends={team_file}"]
        self.upstream.run_cli("init", *self.answer_options)
        test_env.append_text(SKILL, "\nAsk before you touch the schema.\n")
        test_env.commit_all()
        self.outdated_project = self.copy_directory(test_env.repo, "old")

        test_env.write_file(test_env.codex_home / AGENTS, USER_INSTRUCTIONS)
        test_env.write_file(test_env.user_config, USER_SETTINGS)
        self.uninstalled_home = self.copy_directory(test_env.codex_home, "bare-home")
        self.upstream.run_cli("init", "--user", *self.answer_options)
        self.outdated_home = self.copy_directory(test_env.codex_home, "old-home")
        shutil.rmtree(test_env.codex_home)
        test_env.codex_home.mkdir()

        self.upstream.publish_release(1)
        self.bin = self.upstream.install_package()
        test_env.variables["PATH"] = f"{self.bin}:{test_env.variables['PATH']}"
        test_env.run_command("orchestrator", "upgrade")
        self.upgraded_home = self.copy_directory(self.outdated_home, "new-home")
        test_env.run_command(
            "orchestrator", "upgrade", "--user", env={"CODEX_HOME": str(self.upgraded_home)}
        )

    def copy_directory(self, source, name="scratch", git=True):
        target = self.test_env.root / name
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target, ignore=None if git else shutil.ignore_patterns(".git"))
        return target

    def create_batch(self, size):
        """Create `size` repositories named 0, 1, 2 and so on, and return their parent directory."""
        for index in range(size):
            repository = self.copy_directory(self.outdated_project, f"batch/{index}", git=False)
            self.test_env.write_file(repository / ".git/HEAD", "ref: refs/heads/main\n")
        return self.test_env.root / "batch"
