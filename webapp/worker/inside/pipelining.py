"""Making up for the terminal that a host lacks under pipelining, which playdeck turns on."""

import hashlib
import os
import re
from typing import Any

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around
from webapp.worker.scratch import Scratch

_WANTS_TERMINAL = re.compile(r"you must have a tty to run|a tty is required|be run from a terminal")
_START_OF_MODULE = re.compile(rb"""\nif __name__ == ['"]__main__['"]:""")
# What a terminal does when its connection ends. It is for any Python that a host may have.
_HANG_UP = b"""
def _hang_up_with_the_connection():
    import os, select, signal
    watcher = select.poll()
    watcher.register(1, 0)
    def watch():
        try:
            if watcher.poll()[0][1] & (select.POLLERR | select.POLLHUP):
                os.killpg(0, signal.SIGHUP)
        except Exception:
            pass
    try:
        import _thread as thread
    except ImportError:
        import thread
    thread.start_new_thread(watch, ())
try:
    _hang_up_with_the_connection()
except Exception:
    pass
"""


def install(scratch: Scratch) -> None:
    @around(Change.COMMANDS_ON_HOSTS)
    def execute_module(original: Any, action: Any, *arguments: Any, **keywords: Any) -> Any:
        connection = action._connection
        if connection.transport != "ssh" or "mitogen" in type(connection).__module__:
            return original(action, *arguments, **keywords)
        _watch_over_modules(connection)
        # A file, since each task has a process of its own.
        address = f"{connection.get_option('host')} {connection.get_option('port')}"
        marker = scratch.path / f"wants-terminal-{hashlib.sha256(os.fsencode(address)).hexdigest()}"
        if not (connection.become and marker.exists()):
            result = original(action, *arguments, **keywords)
            if not (connection.become and _wants_terminal(result)):
                return result
            marker.touch()  # Nothing has run, as sudo has refused.
        connection.set_option("pipelining", False)
        return original(action, *arguments, **keywords)


def _wants_terminal(result: dict[str, Any]) -> bool:
    """Only a module that never started has these fields. A command's own errors are in others."""
    said = f"{result.get('module_stderr')} {result.get('module_stdout')}"
    return bool(_WANTS_TERMINAL.search(said))


def _watch_over_modules(connection: Any) -> None:
    if "exec_command" in vars(connection):
        return
    original = connection.exec_command

    def exec_command(command: Any, in_data: Any = None, *rest: Any, **keywords: Any) -> Any:
        if isinstance(in_data, bytes) and (starts := list(_START_OF_MODULE.finditer(in_data))):
            place = starts[-1].start()
            in_data = in_data[:place] + _HANG_UP + in_data[place:]
        return original(command, in_data, *rest, **keywords)

    connection.exec_command = exec_command
