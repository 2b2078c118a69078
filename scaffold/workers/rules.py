"""Read the workers' rules, which are the managed block in AGENTS.md."""

from scaffold.codex import layout
from scaffold.codex.effective_config import load_effective_config
from scaffold.codex.instructions import InstructionLoadConfig
from scaffold.codex.layout import AGENTS, WORKERS
from scaffold.formats import block
from scaffold.setup import installed
from scaffold.system import files, git, paths


def read_rules(directory: str) -> str:
    """Return the installed rules for `directory`, with user edits, else the bundled rules."""
    install = layout.find_effective_layout(directory, WORKERS)
    installed_text = files.read_text(install.get_absolute_path(AGENTS)) if install else None
    return _extract_block(installed_text or "") or _extract_block(
        installed.find_template_by_file(WORKERS, directory).files[AGENTS]
    )


def _extract_block(text: str) -> str:
    """Return the managed block in `text` without its markers, or "" if there is none."""
    span = block.find_block(text)
    return "\n".join(text[span.start : span.end].splitlines()[1:-1]).strip() if span else ""


def are_rules_loaded(rules: str, directory: str) -> bool:
    """Return True if the project instructions that Codex loads in `directory` contain `rules`."""
    effective_config = load_effective_config(directory)
    if effective_config.trust_level == "untrusted":
        return False
    load_config = InstructionLoadConfig.from_config(effective_config)
    repository_root = git.find_root(directory) or directory
    instruction_paths = [
        load_config.find_loaded_file(ancestor)
        for ancestor in paths.iter_ancestors(directory)
        if paths.is_inside(ancestor, repository_root)
    ]
    loaded = b""
    for path in filter(None, reversed(instruction_paths)):
        with open(path, "rb") as file:
            loaded += file.read(max(load_config.max_bytes - len(loaded), 0))
    return " ".join(rules.split()) in " ".join(files.decode_text(loaded).split())
