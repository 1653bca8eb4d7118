"""A body is taken whole or not at all, and one that stalls holds up nothing."""

import socket
from contextlib import ExitStack

import pytest

from tests.support.client import expect
from tests.support.heavy import begin_upload
from tests.support.light_server import LightServer

LIMIT = 100_000
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    server = LightServer(tmp_path_factory.mktemp("strict"), max_runs=0, max_body_bytes=LIMIT)
    yield server.up()
    server.destroy()


def status_on(connection):
    return int(connection.recv(100).split()[1])


def run_ids(server):
    """Not the runs themselves: the engine tells a queued one its reason in its own time."""
    return [run["id"] for run in server.all_of("/runs")]


def form_of(size):
    start, end = b"module=debug&hosts=all&args=msg=", b"&limit=h1&check=true"
    return iter([start, b"x" * (size - len(start) - len(end)), end])


def test_stalled_uploads_hold_up_no_other_request(strict):
    with ExitStack() as stack:
        uploads = [
            stack.enter_context(begin_upload(strict, "Content-Length: 32")) for _ in range(20)
        ]

        run = strict.start(module="ping", hosts="localhost")
        assert expect(run.post("cancel"), 202)["status"] == "canceled"
        expect(strict.get(f"{strict.url}/healthz"), 200)

        uploads[0].sendall(b"&check=true")
        assert status_on(uploads[0]) == 202


@pytest.mark.slow
def test_a_stalled_upload_times_out(new_server):
    server = new_server(max_runs=0, body_timeout=1).up()

    with begin_upload(server) as upload:
        assert status_on(upload) == 408
    assert server.all_of("/runs") == []


@pytest.mark.parametrize("over", [1, 11, 20, LIMIT])
def test_a_chunked_form_over_the_limit_is_refused_and_not_cut(strict, over):
    before = run_ids(strict)

    problem = expect(strict.post("/runs", content=form_of(LIMIT + over), headers=FORM), 413)

    assert "PLAYDECK_MAX_BODY_BYTES" in problem["detail"]
    assert run_ids(strict) == before


def test_a_chunked_form_at_the_limit_is_read_to_its_end(strict):
    run = expect(strict.post("/runs", content=form_of(LIMIT), headers=FORM), 202)

    assert (run["request"]["limit"], run["check"]) == ("h1", True)


@pytest.mark.parametrize(
    ("framing", "sent"),
    [
        ("Content-Length: 32", b"module=ping&hosts=all"),
        ("Transfer-Encoding: chunked", b"15\r\nmodule=ping&hosts=all\r\n"),
        ("Transfer-Encoding: chunked", b"20\r\nmodule=ping&hosts=all"),
        ("Transfer-Encoding: chunked", b"15\r\nmodule=ping&hosts=all\r\nnonsense\r\n"),
    ],
)
def test_a_body_that_breaks_off_starts_nothing(strict, framing, sent):
    before = run_ids(strict)

    with begin_upload(strict, framing, sent) as upload:
        upload.shutdown(socket.SHUT_WR)
        assert status_on(upload) == 400
    assert run_ids(strict) == before
