"""Asking git about the server's copy of a repository. Only a worker writes to it."""

import os
import subprocess
from pathlib import Path

from webapp.core.problems import Conflict

_SECONDS = 10


def ask_git(mirror: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """None if git refuses. gevent's `subprocess` lets the loop go on meanwhile."""
    command = ["git", f"--git-dir={mirror}", *arguments]
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        done = subprocess.run(command, env=env, input=stdin, capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        raise Conflict("git did not answer.") from None
    return None if done.returncode else done.stdout
