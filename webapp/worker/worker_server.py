"""The process that forks workers, and keeps the fork servers that they ask for.

It never sees a job: the engine gives that to the worker, through a socket of their own. It exits
when the engine does, and its workers go on.
"""

import os
import select
import socket
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from webapp.common.sockets import receive_message
from webapp.rundir.job import Job
from webapp.worker.environment import job_environment
from webapp.worker.forking.pool import Pool
from webapp.worker.forking.specification import Specification, specify
from webapp.worker.main import work
from webapp.worker.projects.runtime import servers_runtime
from webapp.worker.scratch import Scratch


def main() -> None:
    """Standard input is a socket. The arguments are the limits of the pool, and a usual job."""
    engine = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    pool = Pool(int(sys.argv[1]), float(sys.argv[2]))
    _prepare_for(Job.from_json(sys.argv[3]), pool)
    workers: dict[socket.socket, int] = {}
    wait = None
    while True:
        ready = _readable([engine, *workers, *pool.channels], wait)
        pool.tidy(ready)
        for worker in workers.keys() & ready:
            try:
                wanted, descriptors = receive_message(worker)
            except EOFError:
                worker.close()
                os.waitpid(workers.pop(worker), 0)
            else:
                pool.ask_for_fork(Specification(**wanted), descriptors)
        if engine in ready:
            try:
                _, (channel,) = receive_message(engine)
            except EOFError:
                return pool.end()
            ours, theirs = socket.socketpair()
            if (pid := os.fork()) == 0:
                _become_worker(channel, theirs, [engine, ours, *workers, *pool.channels])
            workers[ours] = pid
            theirs.close()
            os.close(channel)
        wait = pool.tidy([])


def _prepare_for(usual: Job, pool: Pool) -> None:
    scratch = Scratch.create()
    env, _ = job_environment(usual, scratch, scratch.path, None)
    scratch.remove()
    if wanted := specify(servers_runtime().python, env, usual, [scratch.path]):
        pool.prepare(wanted)


def _readable(channels: list[socket.socket], seconds: float | None) -> list[socket.socket]:
    poll = select.poll()
    for channel in channels:
        poll.register(channel, select.POLLIN)
    ready = dict(poll.poll(None if seconds is None else 1000 * seconds))
    return [each for each in channels if each.fileno() in ready]


def _become_worker(channel: int, to_server: socket.socket, others: list[socket.socket]) -> NoReturn:
    try:
        for each in others:
            each.close()
        os.setsid()
        engine = socket.socket(fileno=channel)
        engine.set_inheritable(False)
        with suppress(OSError):
            engine.send(b".")
        work(engine, to_server)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)
