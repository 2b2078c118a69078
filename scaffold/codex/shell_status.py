"""Decide whether a shell script's exit status 0 proves that a command within it succeeded."""

import re
from collections.abc import Iterator

_TOKEN_PATTERN = (
    r"""(?P<ignored>\\\n|\#.*|(?:\d?[<>]{1,2}&?|&>)[ \t]*[^\s;&|()]+|[()])"""
    r"""|(?P<operator>&&\s*|\|\|\s*|\|&?\s*|[;&\n])"""
    r"""|(?:'[^']*+'|"(?:\\[\s\S]|[^"\\])*+"|\\.|[^\s;&|()<>\\])++"""
)
_LIST_SEPARATORS = (";", "&", "\n")
_OPERATORS = (*_LIST_SEPARATORS, "&&", "||", "|")
# Variable assignments and wrappers, which return the exit status of the command that follows.
_PREFIX_PATTERN = r"\w+=.*|env|time|command|timeout|[\d.]+[smh]?"


def proves_success(script: str, command: str) -> bool:
    """Return True if `script` runs `command`, and can exit 0 only if `command` does.

    That holds for `cd web && COMMAND && echo ok`. It does not hold for `COMMAND | tail`,
    `COMMAND; echo done`, `COMMAND || true` or `echo COMMAND`, or if `command` gets more arguments.
    """
    if script.strip() == command.strip():
        return True
    tokens, expected = _split_tokens(script), _split_tokens(command)
    return bool(expected) and any(
        _always_runs(tokens[:start])
        and _propagates_failure(tokens[:start], tokens[start + len(expected) :])
        for start, token in enumerate(tokens)
        if token == expected[0] and tokens[start : start + len(expected)] == expected
    )


def _split_tokens(script: str) -> list[str]:
    """Return the words and control operators of `script`, without redirections and comments."""
    tokens = list(_iter_tokens(script))
    while tokens and tokens[-1] in (";", "\n"):
        tokens.pop()
    return tokens


def _iter_tokens(script: str) -> Iterator[str]:
    for match in re.finditer(_TOKEN_PATTERN, script):
        if match["operator"]:
            yield match[0].rstrip().replace("|&", "|") or "\n"
        elif not match["ignored"]:
            word = match[0].replace('"', "").replace("'", "")
            yield match[0] if word in _OPERATORS else word


def _always_runs(preceding: list[str]) -> bool:
    """Return True if a command starts after `preceding`, and no `||` can skip it."""
    prefix_words = _take_until(preceding[::-1], _OPERATORS)
    return "||" not in _take_until(preceding[::-1], _LIST_SEPARATORS) and all(
        re.fullmatch(_PREFIX_PATTERN, word) for word in prefix_words
    )


def _propagates_failure(preceding: list[str], following: list[str]) -> bool:
    """Return True if the script fails whenever the command between the two token lists fails."""
    options = _list_shell_options(preceding)
    same_list = _take_until(following, _LIST_SEPARATORS)
    if "||" in same_list or following[len(same_list) :][:1] == ["&"]:
        return False
    if same_list and same_list[0] != "&&" and not (same_list[0] == "|" and "pipefail" in options):
        return False
    # `set -e` ignores a failure on the left of `&&`.
    exits_on_error = any(re.fullmatch(r"-\w*e\w*", option) for option in options)
    return same_list == following or (exits_on_error and "&&" not in same_list)


def _list_shell_options(tokens: list[str]) -> list[str]:
    """Return the arguments of the `set` commands that start `tokens`, unless one is undone."""
    options: list[str] = []
    while tokens[:1] == ["set"]:
        words = _take_until(tokens, _OPERATORS)
        if tokens[len(words) :][:1] in ([";"], ["\n"], ["&&"]):
            options += words[1:]
            tokens = tokens[len(words) + 1 :]
        else:
            break
    return [] if "set" in tokens or any(word.startswith("+") for word in options) else options


def _take_until(tokens: list[str], separators: tuple[str, ...]) -> list[str]:
    end = next((index for index, token in enumerate(tokens) if token in separators), len(tokens))
    return tokens[:end]
