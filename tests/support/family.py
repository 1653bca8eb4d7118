"""A program's processes, remembered so that they can be found after it has gone."""

from contextlib import suppress

import psutil

from tests.support.machine import command_line, is_alive


class Family:
    def __init__(self):
        self._seen = set()

    def living(self, program, named=""):
        """`program` is a Popen, or None. `named` is a part of the command line."""
        with suppress(psutil.NoSuchProcess):
            if program and program.poll() is None:
                self._seen.add(psutil.Process(program.pid))
        for process in [each for each in self._seen if is_alive(each)]:
            with suppress(psutil.NoSuchProcess):
                self._seen.update(process.children(recursive=True))
        return [each for each in self._seen if is_alive(each) and named in command_line(each)]
