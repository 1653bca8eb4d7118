"""The broker is trusted with nothing."""

import base64
import json
import threading
import zlib
from contextlib import contextmanager

import pytest
import redis

from tests.support.git import GitOverHttps
from tests.support.redis import SECRET, Redis
from tests.support.waiting import wait_for
from webapp.core.settings import Settings
from webapp.engine.broker.connection import SERVER, Broker
from webapp.engine.broker.messages import Events, Heartbeat, JobOffer, Orders, Seal
from webapp.rundir.job import Job


@contextmanager
def overheard(broker):
    """Every command that the broker gets meanwhile."""
    commands = []
    with broker.client() as client, client.monitor() as monitor:

        def listen():
            while (command := monitor.next_command()["command"]) != "ECHO done":
                commands.append(command)

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        yield commands
        client.echo("done")
        listener.join()


def connect(broker, **settings):
    return Broker(Settings(**broker.settings | settings))


@pytest.mark.slow
def test_it_sees_no_secret_and_what_it_delivers_again_does_not_run_again(cluster, tmp_path, gate):
    server, ledger = cluster.server, tmp_path / "ledger"
    tasks = [{"raw": f"echo {{{{ word }}}} >> {ledger}"}, gate.task]
    with overheard(cluster.broker) as commands:
        run = server.start(
            hosts="localhost", tasks=tasks, secret_vars={"word": "hush-hush"}, queue="far"
        )
        gate.wait_until_reached()
    _, key, message = next(each for each in commands if each.startswith("LPUSH")).split(" ", 2)
    message = message.replace("\\\\", "\\")
    body = base64.b64decode(json.loads(message)["body"])
    for text in ("hush-hush", "ledger", "localhost"):
        assert text not in "".join(commands) + body.decode()
    offer = Seal(SECRET).open(json.loads(body)[0][0])
    assert "hush-hush" in offer.job

    with cluster.broker.client() as client:
        client.lpush(key, message)
        wait_for(lambda: not client.llen(key), "the node to take it during the run")
        gate.open()
        assert run.wait()["status"] == "successful"
        wait_for(lambda: not (cluster.node.instance / "runs" / offer.token).exists())

        with overheard(cluster.broker) as commands:
            client.lpush(key, message)
            wait_for(lambda: _is_withdrawn(commands, offer.token), "the server to turn it down")

    assert ledger.read_text() == "hush-hush\n"
    assert cluster.node.log_text().count(offer.token) == 1


def _is_withdrawn(commands, token):
    """Whether the node has asked to start the job, and has since given it up."""
    seal = Seal(SECRET)
    said = (seal.open(each.rpartition(" ")[2]) for each in commands if each.startswith("XADD"))
    asked = [token in each.tickets for each in said if isinstance(each, Heartbeat)]
    return True in asked and not asked[-1]


def test_a_node_refuses_a_job_that_its_server_did_not_seal(cluster):
    node_id = cluster.node.as_seen_by(cluster.server)["id"]
    stranger = connect(cluster.broker)
    stranger.seal._fernet = Seal("another secret")._fernet

    stranger.send_offer(JobOffer(node_id, "forged", Job("site.yml").to_json(), ""))
    stranger.tell_server(Heartbeat("forged", "forged", "1", ["far"], 9, 0, 1))
    stranger.celery.close()

    wait_for(lambda: "Refused a job" in cluster.node.log_text(), "the node's refusal")
    wait_for(lambda: "Dropped a message" in cluster.server.log_text(), "the server's refusal")
    assert not (cluster.node.instance / "runs/forged").exists()
    assert [each["name"] for each in cluster.server.all_of("/nodes")] == [cluster.node.name]


@pytest.mark.slow
def test_over_tls_the_certificate_is_checked(new_server, new_node, tmp_path):
    maker = GitOverHttps(tmp_path, "")
    maker.stop()
    broker = Redis(tmp_path / "redis", maker.certificate, tmp_path / "tls.key").start()
    try:
        new_node(broker, "far")
        url = broker.url.replace("rediss:", "valkeys:")
        server = new_server(broker_url=url, node_secret=SECRET).up()
        assert server.run(module="debug", hosts="localhost", queue="far")["status"] == "successful"

        untrusting = connect(broker, broker_url=broker.url.partition("?")[0])
        with pytest.raises(redis.ConnectionError, match="certificate verify failed"):
            untrusting.receive(SERVER)
        with pytest.raises(Exception, match="certificate verify failed"):
            untrusting.send_offer(JobOffer("node", "token", "", ""))
    finally:
        broker.stop()


def test_a_sealed_message_opens_only_whole_and_under_its_secret():
    seal, other = Seal("one"), Seal("two")
    events = Events("node", "token", 7, b'{"a": 1}\n\xff\n')
    sealed = seal.close(events)

    assert seal.open(sealed) == events
    assert [other.open(sealed), seal.open(sealed[:-8]), seal.open("é"), seal.open(7)] == [None] * 4
    assert seal.namespace != other.namespace


def test_a_message_from_a_later_version_may_say_more():
    seal = Seal("one")
    later = zlib.compress(b'{"kind": "Orders", "node": "n", "new_field": 1}\n')

    assert seal.open(seal._fernet.encrypt(later)) == Orders("n")


def test_a_full_broker_counts_as_away_and_not_as_silence(broker):
    with broker.client() as client:
        client.config_set("maxmemory", 1)

    with pytest.raises(redis.RedisError, match="maxmemory"):
        connect(broker).receive(SERVER)
