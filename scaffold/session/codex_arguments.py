"""Parse the arguments that the user passes through to Codex, as far as they affect the setup."""

from collections.abc import Sequence

from scaffold.system import files
from scaffold.system.errors import ParseError
from scaffold.system.values import Value

_LONG_NAMES = {
    "-a": "--ask-for-approval",
    "-C": "--cd",
    "-c": "--config",
    "-i": "--image",
    "-m": "--model",
    "-o": "--output-last-message",
    "-p": "--profile",
    "-s": "--sandbox",
}
# Their values must not be mistaken for the subcommand or for an option.
_OPTIONS_WITH_VALUE = {
    *_LONG_NAMES.values(),
    *("--add-dir", "--disable", "--effort", "--enable", "--env", "--local-provider"),
    *("--remote", "--remote-auth-token-env"),
}
_EXEC_SUBCOMMANDS = ("exec", "e")
_CONTINUING_SUBCOMMANDS = ("resume", "fork")
# Any other first operand is `resume`, `fork` or a prompt, which open the terminal interface.
_HEADLESS_SUBCOMMANDS = (*_EXEC_SUBCOMMANDS, "review", "debug", "sandbox", "app-server")


class CodexOption(Value, frozen=True):
    name: str  # The long form.
    value: str  # Empty for a flag.
    indices: range  # Its position in the arguments.


class CodexArguments(Value, frozen=True):
    arguments: Sequence[str]
    options: list[CodexOption]
    operand_indices: list[int]  # Subcommands and the prompt, before any `--`.

    @property
    def subcommand(self) -> str | None:
        return self._get_operand(0)

    @property
    def is_exec(self) -> bool:
        return self.subcommand in _EXEC_SUBCOMMANDS

    @property
    def has_exec_subcommand(self) -> bool:
        return self.is_exec and self._get_operand(1) in (*_CONTINUING_SUBCOMMANDS, "review")

    @property
    def continues_thread(self) -> bool:
        return self._get_operand(int(self.is_exec)) in _CONTINUING_SUBCOMMANDS

    @property
    def opens_terminal_interface(self) -> bool:
        return self.subcommand not in _HEADLESS_SUBCOMMANDS

    def get_option(self, name: str) -> str | None:
        """Return the value of the last option called `name`, or None if there is none."""
        values = [option.value for option in self.options if option.name == name]
        return values[-1] if values else None

    def get_config_string(self, key: str) -> str | None:
        """Return the value of the last `-c key=VALUE`, or None if there is none."""
        overrides = self._find_config_overrides(key)
        if not overrides:
            return None
        text = overrides[-1].value.partition("=")[2].strip()
        try:
            return str(files.parse_toml(f"value = {text}", "-c")["value"])
        except ParseError:  # Codex then takes the text as a literal string.
            return text.strip("\"'")

    def insert_options(self, options: Sequence[str], replaced_key: str) -> list[str]:
        """Return the arguments with `options` added, and without any `-c replaced_key=VALUE`.

        `options` go first, so that the user's own overrides take precedence. With `exec` they
        follow the subcommand, which has options that the top-level command lacks.
        """
        dropped_indices = {
            index
            for option in self._find_config_overrides(replaced_key)
            for index in option.indices
        }
        position = self.operand_indices[0] + 1 if self.is_exec else 0
        kept = [pair for pair in enumerate(self.arguments) if pair[0] not in dropped_indices]
        return [
            *(argument for index, argument in kept if index < position),
            *options,
            *(argument for index, argument in kept if index >= position),
        ]

    def _get_operand(self, position: int) -> str | None:
        indices = self.operand_indices
        return self.arguments[indices[position]] if position < len(indices) else None

    def _find_config_overrides(self, key: str) -> list[CodexOption]:
        return [
            option
            for option in self.options
            if option.name == "--config" and option.value.partition("=")[0].strip() == key
        ]


def parse_codex_arguments(arguments: Sequence[str]) -> CodexArguments:
    options = []
    operand_indices = []
    index = 0
    while index < len(arguments) and arguments[index] != "--":
        start, argument = index, arguments[index]
        index += 1
        if argument.startswith("--"):
            name, _, value = argument.partition("=")
        elif argument[:2] in _LONG_NAMES:
            name, value = _LONG_NAMES[argument[:2]], argument[2:].removeprefix("=")
        else:
            if not argument.startswith("-"):
                operand_indices.append(start)
            continue
        if name in _OPTIONS_WITH_VALUE and not value and "=" not in argument:
            value = "".join(arguments[index : index + 1])
            index += 1
        options.append(CodexOption(name, value, range(start, index)))
    return CodexArguments(arguments, options, operand_indices)
