"""Test that start-up skips the libraries' unused work, and that they still do it on demand."""

import sys


def test_init_imports_no_module_that_only_a_library_names(test_env):
    test_env.write_file("team.yml", "guard: yes\n")
    # An editable install builds its bundle in the first run, which needs more modules.
    test_env.run_cli("variants")
    script = """
import sys
for name in ("pathlib", "textwrap"):  # The hook of an editable install may import them.
    sys.modules.pop(name, None)
from scaffold.cli.main import cli
cli(["init", "--extends", "team.yml"], standalone_mode=False)
"""
    script = f"import atexit\natexit.register(lambda: print(*sys.modules)){script}"
    modules = set(test_env.run_command(sys.executable, "-c", script).out.split())
    assert {"msgspec", "minijinja", "yaml"} <= modules
    assert not {"pathlib", "textwrap", "typing_extensions"} & modules


def test_the_libraries_work_in_full_afterwards(test_env):
    test_env.write_file("page.jinja", "{{ 1 + 1 }}")
    script = """
import copy, datetime, re, sys
from scaffold.cli.main import cli
from scaffold.setup import jinja, yaml_text
sys.modules.pop("pathlib", None)
cli.callback()
jinja.create_renderer({}, {})
document = yaml_text.parse_yaml("[yes, 010, 1.5, ~, 2027-01-08]", "it")
assert document == [True, 8, 1.5, None, datetime.date(2027, 1, 8)]
assert isinstance(re.compile("a"), re.Pattern)

import minijinja, msgspec, typing_extensions, yaml
assert minijinja.load_from_path(".")("page.jinja") == "{{ 1 + 1 }}"
class Point(msgspec.Struct):
    '''A point.'''
assert msgspec.json.schema(Point)["$defs"]["Point"]["description"] == "A point."
assert copy.deepcopy(yaml.SafeLoader.yaml_implicit_resolvers)["y"][0][1].match("yes")
assert yaml.safe_dump("yes") == "'yes'\\n"
yaml.safe_load("\\0")
"""
    run = test_env.run_command("sh", "-c", '"$0" -c "$1" 2>&1', sys.executable, script, code=1)
    assert "ReaderError: unacceptable character #x0000" in run.out
