"""Start the `orchestrator` command."""

import gc


def main() -> None:
    gc.disable()  # Objects that imports create live until exit, so collections would free nothing.
    from scaffold.system.lazy_loading import defer_module, defer_patterns

    # Click imports `inspect` and `platform`, but reads no source file and parses no version.
    with defer_patterns(), defer_module("linecache"), defer_module("tokenize"):
        from scaffold.cli import main as cli_main

    gc.freeze()
    gc.enable()
    cli_main.main()


if __name__ == "__main__":
    main()
