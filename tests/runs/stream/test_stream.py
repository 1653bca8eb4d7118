from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from tests.support.client import expect

CHATTER = {"debug": {"msg": "{{ 'x' * 20000 }}"}, "loop": "{{ range(40) | list }}"}


def test_every_viewer_gets_the_same_events_however_it_joins(server, gate):
    run = server.start(hosts="localhost", tasks=[CHATTER, gate.task, CHATTER])

    def reconnecting():
        seen = []
        while not seen or seen[-1]["type"] != "end":
            seen += islice(run.stream(after=len(seen)), 7)
        return seen

    def to_the_end():
        seen = list(run.stream())
        # What a viewer asks for after `end` is complete.
        assert expect(server.get(run.path), 200)["status"] == "successful"
        return seen

    stalled = run.stream()
    first = next(stalled)
    with ThreadPoolExecutor() as pool:
        viewers = [pool.submit(to_the_end), pool.submit(reconnecting)]
        gate.wait_until_reached()
        viewers.append(pool.submit(to_the_end))
        ahead = pool.submit(lambda: list(run.stream(after=60)))
        log = pool.submit(run.log, follow=True)
        gate.open()

    stored = run.events()
    assert [event["seq"] for event in stored] == list(range(1, len(stored) + 1))
    assert [viewer.result() for viewer in viewers] == [stored] * 3
    assert [first, *stalled] == list(run.stream()) == stored
    assert ahead.result() == stored[60:]
    assert log.result() == run.log()

    stream = f"{run.path}/stream"
    assert server.get(stream, params={"after": len(stored)}).status_code == 204
    assert server.get(stream).headers["X-Accel-Buffering"] == "no"
    expect(server.get(stream, headers={"Last-Event-ID": "many"}), 422)


def test_many_open_streams_hold_no_database_connection(server, gate):
    run = server.start(hosts="localhost", tasks=[gate.task])
    streams = [run.stream() for _ in range(40)]
    firsts = [next(stream) for stream in streams]

    assert run.refresh()["status"] == "running"
    gate.open()
    watched = [[first, *stream] for first, stream in zip(firsts, streams, strict=True)]
    assert watched == [run.events()] * 40


@pytest.mark.slow
def test_a_quiet_stream_gets_a_comment(server, gate):
    run = server.start(hosts="localhost", tasks=[gate.task])

    with server.stream("GET", f"{run.path}/stream") as response:
        assert ": waiting" in response.iter_lines()
