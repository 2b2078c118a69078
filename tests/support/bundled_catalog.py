"""Ask the real Codex for its bundled catalog once, instead of in each in-process run of the CLI.

The output depends only on the binary. A fake `codex`, and the CLI in a subprocess, are unaffected.
"""

from contextlib import contextmanager
from unittest import mock

from scaffold.codex import user_catalog
from scaffold.system import executables

_start_codex, _read_output = user_catalog._start_codex, user_catalog._read_output
_outputs = {}  # Keyed by the path of the binary.


@contextmanager
def cache_bundled_catalog(codex):
    """Reuse the catalog of the binary at the path `codex` whenever it is first on PATH."""

    def is_cacheable(arguments):
        is_catalog_query = arguments == user_catalog._CATALOG_ARGUMENTS
        return is_catalog_query and executables.find_executable("codex") == codex

    def start_unless_cached(arguments):
        if not (_outputs.get(codex) and is_cacheable(arguments)):
            _start_codex(arguments)

    def read_with_cache(arguments):
        if not is_cacheable(arguments):
            return _read_output(arguments)
        if not _outputs.get(codex):
            _outputs[codex] = user_catalog._strip_prompts(_read_output(arguments)).encode()
        return _outputs[codex]

    with mock.patch.multiple(
        user_catalog, _start_codex=start_unless_cached, _read_output=read_with_cache
    ):
        yield
