"""Run stock copier in this process, without the repeated work that takes most of its time.

Copier parses the template's YAML and compiles its Jinja again for each rendering, three times in
one `copier update`. Both caches are keyed by the source text, so tests stay independent.
tests/package/test_from_git.py also runs the unmodified executable.
"""

import io
import os
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from unittest import mock

import yaml
from jinja2.sandbox import SandboxedEnvironment

_compile_source, _load_documents = SandboxedEnvironment.compile, yaml.load_all
_code_cache, _node_cache = {}, {}


def _compile_with_cache(environment, source, name=None, filename=None, **options):
    if options or not isinstance(source, str):
        return _compile_source(environment, source, name, filename, **options)
    # Copier's `yield` extension resets its state in this call.
    environment.preprocess(source, name, filename)
    key = (source, name, environment.lexer, environment.autoescape, *environment.extensions)
    if key not in _code_cache:
        _code_cache[key] = _compile_source(environment, source, name, filename)
    return _code_cache[key]


def _load_with_cache(stream, Loader):
    """Cache the syntax tree, but construct its values each time, which follows every `!include`."""
    source = stream.read() if hasattr(stream, "read") else stream
    key = (source, Loader.__qualname__)
    if key not in _node_cache:
        try:
            _node_cache[key] = list(yaml.compose_all(source, Loader))
        except yaml.YAMLError:
            if source is not stream:
                stream.seek(0)
            return _load_documents(stream, Loader)  # Raises an error that names the file.
    return list(map(Loader("").construct_document, _node_cache[key]))


@contextmanager
def cache_copier_parsing():
    with (
        mock.patch.object(SandboxedEnvironment, "compile", _compile_with_cache),
        mock.patch.object(yaml, "load_all", _load_with_cache),
    ):
        yield


def run_copier_in_process(arguments, directory, variables):
    """Run copier's command line in `directory`, and return (exit code, stdout, stderr)."""
    from copier.__main__ import CopierApp
    from plumbum import local
    from plumbum.commands import BaseCommand

    call_command = BaseCommand.__call__

    def call_unless_no_op(command, *command_arguments, **options):
        """Skip `git submodule` without submodules. One update runs that shell script 25 times."""
        if command_arguments[:1] == ("submodule",) and not os.path.exists(".gitmodules"):
            return ""
        return call_command(command, *command_arguments, **options)

    with (
        mock.patch.dict("os.environ", variables, clear=True),
        mock.patch.object(BaseCommand, "__call__", call_unless_no_op),
        local.env(),  # Copier runs git with plumbum's copy of the environment.
        local.cwd(directory),
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
    ):
        local.env.clear()
        local.env.update(variables)
        _, code = CopierApp.run(["copier", *map(str, arguments)], exit=False)
    return code, stdout.getvalue(), stderr.getvalue()
