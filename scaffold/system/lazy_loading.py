"""Import a library without the start-up work that this program never uses.

Each context manager changes global state, so its body must be one import statement, on the main
thread. Deferred work is done on first use, so the library behaves as usual.
"""

import importlib
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from types import ModuleType
from typing import Any

_compile_pattern = re.compile


class _LazyModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)


class _LazyPattern:
    def __init__(self, pattern: str, flags: int = 0) -> None:
        self._arguments = (pattern, flags)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return re.Pattern  # Functions such as `re.sub` then accept this object.

    @cached_property
    def _compiled_pattern(self) -> re.Pattern[str]:
        return _compile_pattern(*self._arguments)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Otherwise `copy` recurses on an uninitialized instance.
            raise AttributeError(name)
        return getattr(self._compiled_pattern, name)


@contextmanager
def _substitute_module(name: str, substitute: ModuleType | None) -> Iterator[None]:
    if name in sys.modules:
        yield
        return
    sys.modules[name] = substitute  # type: ignore[assignment]
    try:
        yield
    finally:
        if sys.modules.get(name) is substitute:
            sys.modules.pop(name, None)


def defer_module(name: str) -> AbstractContextManager[None]:
    """Make `import name` return a proxy, which imports the module on first attribute access."""
    return _substitute_module(name, _LazyModule(name))


def hide_module(name: str) -> AbstractContextManager[None]:
    """Make `import name` raise ImportError, as if that optional dependency were not installed."""
    return _substitute_module(name, None)


@contextmanager
def defer_patterns() -> Iterator[None]:
    """Make `re.compile` return a proxy, which compiles the pattern on first attribute access."""
    re.compile = _LazyPattern  # type: ignore[assignment]
    try:
        yield
    finally:
        re.compile = _compile_pattern
