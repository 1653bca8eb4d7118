"""Starting one of playdeck's modules in a fresh interpreter."""

import sys
from pathlib import Path

ROOT = str(Path(__file__).parents[2])


def python_command(module: str, *arguments: str, python: str = sys.executable) -> list[str]:
    """The command that calls `module.main()`, whether playdeck is installed or only cloned."""
    # ROOT leaves the path again: it may hold the server's libraries, which are not a runtime's.
    # -P keeps the working directory, which may be a user's project, off the import path.
    # The garbage collector is off during the imports, and ignores their objects afterwards.
    code = (
        f"import gc, sys; sys.path.append({ROOT!r}); import webapp; sys.path.pop(); gc.disable(); "
        f"from {module} import main; gc.freeze(); gc.enable(); main()"
    )
    return [python, "-P", "-c", code, *arguments]
