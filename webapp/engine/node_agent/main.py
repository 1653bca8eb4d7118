"""The node's entry point. Celery takes the main thread, and the agent another."""

import logging
import os
import secrets
import signal
import sys
import threading

from flask import Flask

from webapp.common.locks import try_lock
from webapp.core.bootstrap import configure_logging
from webapp.core.instance import Instance, StartupError, write_private
from webapp.core.settings import load_settings
from webapp.engine.broker.connection import TASK, Broker
from webapp.engine.node_agent.agent import Agent

log = logging.getLogger(__name__)


def main() -> None:
    """The arguments are the node's name, then its queues."""
    name, *queues = sys.argv[1:]
    configure_logging()
    config = load_settings()
    try:
        node_id = _take_folder(config.paths)
        config.check_sandbox()
    except StartupError as error:
        sys.exit(f"Error: {error}")
    app = Flask("webapp")  # Only to hold the settings, as the local executor expects.
    app.config["PLAYDECK"] = config
    broker = Broker(config)
    with app.app_context():
        agent = Agent(broker, node_id, name, queues)

    def take(sealed: object) -> None:
        agent.take(broker.seal.open(sealed))

    def serve() -> None:
        try:
            with app.app_context():
                agent.serve()
        except Exception:
            log.exception("The node failed")
            os._exit(1)
        # Its workers go on, and the next start takes them up.
        os._exit(0)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: agent.leave())
    threading.Thread(target=serve, daemon=True).start()
    log.info("Node %s serves %s, with %d slots", name, ", ".join(queues), config.max_runs)
    broker.celery.task(take, name=TASK)
    # Celery's own log would repeat the broker's troubles, with tracebacks and whole messages.
    for library in ("celery", "kombu"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    broker.celery.WorkController(
        hostname=f"{name}@{node_id}",
        queues=[node_id],
        pool_cls="solo",
        concurrency=1,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
    sys.exit("Error: Celery has stopped.")


def _take_folder(folder: Instance) -> str:
    """Return the node's id. It lives with the folder, which alone knows what has been started."""
    if folder.database.exists():
        raise StartupError(
            f"{folder.root} holds a server's data. Set PLAYDECK_INSTANCE to a folder for this node."
        )
    folder.create()
    if try_lock(folder.engine_lock) is None:
        raise StartupError(
            f"Another node is using {folder.root}. Give each its own PLAYDECK_INSTANCE."
        )
    path = folder.root / "node.id"
    if not path.exists():
        write_private(path, secrets.token_hex(8).encode())
    return path.read_text().strip()
