"""Run the `console` blocks of a documentation page. `make examples` regenerates their output.

Each page starts in a git repository that contains a hand-written AGENTS.md. A comment of the form
<!-- run: COMMAND --> runs a hidden setup command for the blocks after it.
"""

import re
import tempfile

from scaffold.codex.layout import AGENTS
from tests.support.environment import PROJECT, TestEnvironment

PAGE_NAMES = ["ci-and-fleets", "concepts", "doctor", "install", "routing", "teams", "your-files"]
PAGES = [PROJECT / "README.md", *(PROJECT / "docs" / f"{name}.md" for name in PAGE_NAMES)]
_STEP_PATTERN = r"(?ms)^<!-- run: (?P<hidden>.*?) -->$|^```console\n(?P<shown>.*?)^```$"


def render_transcripts(test_env, page):
    test_env.write_file(AGENTS, "# House rules\n\nUse tabs.\n")
    test_env.commit_all()

    def capture_output(command):
        stdout = test_env.run_command("sh", "-c", f"exec 2>&1; {command}", code=None).out
        # The first column of the `status` table is padded to the length of the temporary path.
        stdout = stdout.replace("Directory" + " " * (len(str(test_env.home)) - 1), "Directory")
        return stdout.replace(str(test_env.home), "~").replace(str(test_env.repo), "~/my-project")

    def run_step(step):
        if step["hidden"]:
            test_env.run_command("sh", "-ec", step["hidden"])
            return step[0]
        commands = re.findall(r"(?m)^\$ (.*)", step["shown"])
        return (
            "```console\n"
            + "".join(
                f"$ {shown_command}\n{capture_output(shown_command)}" for shown_command in commands
            )
            + "```"
        )

    return re.sub(_STEP_PATTERN, run_step, page.read_text("utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        with tempfile.TemporaryDirectory() as root:
            page.write_text(render_transcripts(TestEnvironment(root), page), "utf-8")
