"""Test that the documentation shows actual command output, and that its links resolve."""

import os
import re

import click
import pytest

from scaffold.cli.main import cli
from tests.support import transcripts
from tests.support.environment import PROJECT


@pytest.mark.skipif("ORCHESTRATOR_TEST_CODEX" in os.environ, reason="it lists other models")
@pytest.mark.parametrize("page", transcripts.PAGES, ids=lambda page: page.name)
def test_each_transcript_matches_actual_output(test_env, page):
    """Run `make examples` to regenerate the transcripts."""
    assert "```console\n$ " in page.read_text("utf-8")
    assert transcripts.render_transcripts(test_env, page) == page.read_text("utf-8")


def make_anchor(title):
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def test_each_link_in_the_docs_resolves():
    for page in [*PROJECT.glob("*.md"), PROJECT / "examples/README.md", *PROJECT.glob("docs/*.md")]:
        for path, anchor in re.findall(
            r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else [""]
            assert anchor in [make_anchor(title) for title in titles], (page, anchor)


def test_each_command_and_option_is_documented():
    def collect_names(group):
        context = click.Context(group)
        for name in group.list_commands(context):
            command = group.get_command(context, name)
            yield name
            for parameter in command.params:
                if isinstance(parameter, click.Option) and not parameter.hidden:
                    yield from parameter.opts + parameter.secondary_opts
            if isinstance(command, click.Group):
                yield from collect_names(command)

    reference = (PROJECT / "docs/commands.md").read_text("utf-8")
    reference += (PROJECT / "docs/workers.md").read_text("utf-8").partition("## Reference")[2]
    names = set(collect_names(cli))
    assert {"init", "--no-guard", "--restricted"} <= names
    assert names - set(re.findall(r"[\w-]+", reference)) == set()
