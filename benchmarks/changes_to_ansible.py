"""What each change to Ansible that is only for speed gains: the same server with it and without."""

import tempfile
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks.measuring import report_ratio, rounds, run_to_end, timed, wait_until_idle
from tests.support.release import put_todays_code_in, server_from
from tests.support.requests import local_hosts
from webapp.worker.inside.changes import Change

SAY = {"debug": {"msg": "hello"}}
LOOP = {"debug": {"msg": "{{ item + 1 }}"}, "when": "item >= 0", "loop": "{{ range(500) | list }}"}
# A credential with such a variable keeps a run from the fork servers, which have loaded the tables.
COLD = {"credential": {"env": {"ANSIBLE_TIMEOUT": "20"}}}
WORK = {
    Change.ROUTING_CACHE: ("one task, with no fork server", [SAY], COLD),
    Change.PAYLOAD_CACHE: ("a ping", [{"ping": None}], {}),
    Change.PLUGIN_OPTIONS: ("30 tasks", [SAY] * 30, {}),
    Change.COMPILED_TEMPLATES: ("a loop of 500 items", [LOOP], {}),
}
WITHOUT = """
_applies_to = Row.applies_to
Row.applies_to = lambda row, version: row != Change.{}.value and _applies_to(row, version)
"""


def main():
    with server_without(None) as whole:
        for change, (work, tasks, more) in WORK.items():
            request = {"hosts": "all", "inventory": local_hosts("one"), "tasks": tasks} | more
            with server_without(change) as lacking:
                times = {whole: [], lacking: []}
                for _ in range(rounds(9) + 1):
                    for server, own in times.items():
                        own.append(timed(partial(run_to_end, server, **request)))
                        wait_until_idle(server)
            report_ratio(f"{change.name}: {work}", times[whole][1:], times[lacking][1:])


@contextmanager
def server_without(change):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        put_todays_code_in(folder / "code")
        if change:
            with (folder / "code/webapp/worker/inside/changes.py").open("a") as table:
                table.write(WITHOUT.format(change.name))
        server = server_from(folder / "code", folder / "server")
        stack.callback(server.destroy)
        yield server.up()
