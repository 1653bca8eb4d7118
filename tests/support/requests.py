"""Pieces of run requests that many tests use."""

import sys

from tests.support.waiting import wait_for


def local_hosts(*names, **variables):
    """Inline hosts that are all this machine."""
    common = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    return [{"hostname": name} | common | variables for name in names]


class Gate:
    """A task that goes on until the test lets it through, in place of a sleep."""

    def __init__(self, folder, name="gate"):
        self._open = folder / f"{name}.open"
        self._reached = folder / f"{name}.reached"
        # Bounded, so that a failed test leaves nothing running for long.
        self.command = (
            f"touch {self._reached}; i=0; "
            f"until [ -e {self._open} ] || [ $i -gt 1500 ]; do sleep 0.1; i=$((i+1)); done"
        )
        self.task = {"name": "Wait at the gate", "raw": self.command}
        # Slower to start, but with a module's processes, for a test of what a kill leaves.
        self.module_task = {"name": "Wait at the gate", "shell": self.command}

    def wait_until_reached(self):
        wait_for(self._reached.exists, "a task to reach the gate")

    def open(self):
        self._open.touch()
