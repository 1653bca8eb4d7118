"""The `playdeck` command, as a user's terminal runs it."""

import re
import subprocess

from tests.support.machine import BIN, ROOT, clean_environment


class Shell:
    """A machine that knows only a server's address and a token."""

    def __init__(self, folder, url, token, programs=BIN):
        self.folder, self._programs = folder, programs
        own = {"PLAYDECK_URL": url, "PLAYDECK_TOKEN": token, "no_proxy": "127.0.0.1"}
        self.env = clean_environment() | own
        self.script_env = self.env | {"PATH": f"{programs}:{self.env['PATH']}"}
        """For a script that calls `playdeck` by its name."""

    def start(self, *arguments, stdin=subprocess.DEVNULL):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": stdin}
        command = [self._programs / "playdeck", *map(str, arguments)]
        return subprocess.Popen(command, env=self.env, cwd=self.folder, text=True, **pipes)

    def __call__(self, *arguments):
        return finished(self.start(*arguments))


def finished(process):
    output = process.communicate(timeout=90)
    return subprocess.CompletedProcess(process.args, process.returncode, *output)


def commands_in(page, language="sh"):
    """The blocks of code in a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
