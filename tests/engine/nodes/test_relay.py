from webapp.engine.node_agent.relay import Relay
from webapp.rundir.layout import RunDir

LINE = b"x" * 1023 + b"\n"


def sent(relay):
    return [(offset, len(lines)) for offset, lines in relay.unsent()]


def test_no_more_than_a_window_waits_in_the_broker(tmp_path):
    directory = RunDir(tmp_path)
    directory.events.write_bytes(LINE * 3072 + b"torn")
    relay = Relay(directory, stored=0)

    assert sum(size for _, size in sent(relay)) == 2 << 20
    assert sent(relay) == []
    relay.note_stored(2 << 20)
    assert sum(sent(relay)[-1]) == 3 << 20


def test_after_a_restart_it_goes_on_from_what_the_server_has(tmp_path):
    directory = RunDir(tmp_path)
    directory.events.write_bytes(LINE * 3)
    relay = Relay(directory)

    assert sent(relay) == []
    relay.note_stored(1024)
    assert sent(relay) == [(1024, 2048)]


def test_events_wait_until_the_server_has_all_of_the_files(tmp_path):
    directory = RunDir(tmp_path)
    directory.events.write_bytes(LINE)
    directory.file_pack.write_bytes(LINE * 2)
    relay = Relay(directory, stored=0)
    relay.files.note_stored(1024)

    assert (sent(relay.files), sent(relay)) == ([(1024, 1024)], [])
    relay.files.note_stored(2048)
    assert sent(relay) == [(0, 1024)]
