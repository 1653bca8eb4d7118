"""The broker: Celery for offers, and Redis Streams for all else. Import this only to use it."""

import logging
import socket
import ssl
from typing import Any

import redis
from celery import Celery
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from webapp.admin.nodes.broker_settings import broker_url
from webapp.core.settings import Settings
from webapp.engine.broker.messages import BEAT_SECONDS, JobOffer, Message, Orders, Seal

log = logging.getLogger(__name__)

TASK = "playdeck.take"
SERVER = "server"
"""The stream that the server reads. A node's is named by its id."""

_SOCKET_SECONDS = 10
_OFFER_SECONDS = 120
_UNCLAIMED_SECONDS = 600
_AT_ONCE = 64
_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


class Broker:
    def __init__(self, config: Settings) -> None:
        self.seal = Seal(config.node_secret.get_secret_value() if config.node_secret else "")
        self._url = broker_url(config)
        self._redis: Any = redis.Redis.from_url(
            self._url,
            socket_timeout=_SOCKET_SECONDS,
            socket_connect_timeout=_SOCKET_SECONDS,
            retry=Retry(NoBackoff(), 1),
            protocol=2,
        )
        self.celery = self._celery()
        self.trouble: str | None = None
        """Why the broker cannot be used at the moment."""

    def receive(self, stream: str) -> tuple[list[Message], list[bytes]]:
        """Wait up to a beat. Return the genuine messages, and the ids to `trim` afterwards."""
        key = self._key(stream)
        found = self._redis.xread({key: 0}, count=_AT_ONCE, block=int(BEAT_SECONDS * 1000))
        entries = found[0][1] if found else []
        if not entries:
            # A full or read-only broker can be read, and would make the other side look dead.
            self._redis.set(f"{self.seal.namespace}writable", 1, ex=_SOCKET_SECONDS)
        opened = [self.seal.open(fields.get(b"sealed")) for _, fields in entries]
        if None in opened:
            log.warning("Dropped a message that was not sealed with PLAYDECK_NODE_SECRET")
        return [each for each in opened if each], [entry_id for entry_id, _ in entries]

    def trim(self, stream: str, ids: list[bytes]) -> None:
        if ids:
            self._redis.xdel(self._key(stream), *ids)

    def tell_server(self, message: Message) -> bytes:
        entry_id: bytes = self._redis.xadd(self._key(SERVER), {"sealed": self.seal.close(message)})
        return entry_id

    def tell_node(self, orders: Orders) -> None:
        key = self._key(orders.node)
        with self._redis.pipeline(transaction=False) as both:
            both.xadd(key, {"sealed": self.seal.close(orders)}, maxlen=1, approximate=False)
            both.expire(key, _UNCLAIMED_SECONDS)
            both.execute()

    def send_offer(self, offer: JobOffer) -> None:
        sealed = self.seal.close(offer).decode()
        self.celery.send_task(TASK, [sealed], queue=offer.node, argsrepr="(sealed)", retry=False)
        self._redis.expire(self.seal.namespace + offer.node, _UNCLAIMED_SECONDS)

    def note(self, error: Exception | None) -> None:
        """Log when the broker goes away or comes back, but not at every attempt."""
        if error and not self.trouble:
            log.warning("The broker cannot be used, and will be tried again: %s", error)
        elif self.trouble and not error:
            log.info("The broker is back")
        self.trouble = (str(error) or repr(error)) if error else None

    def _key(self, stream: str) -> str:
        return f"{self.seal.namespace}stream:{stream}"

    def _celery(self) -> Any:
        app = Celery("playdeck", set_as_current=False, fixups=[])
        app.conf.update(
            # These two, as Celery lets CELERY_BROKER_URL override the plain setting.
            broker_read_url=self._url.partition("?")[0],
            broker_write_url=self._url.partition("?")[0],
            broker_use_ssl=self._tls_options(),
            broker_transport_options={
                "global_keyprefix": self.seal.namespace,
                "socket_timeout": _OFFER_SECONDS,
                "socket_connect_timeout": _SOCKET_SECONDS,
                # Celery waits for a job with no deadline, so nothing else finds a dead link.
                "socket_keepalive": True,
                "socket_keepalive_options": {
                    getattr(socket, name): value
                    for name, value in _KEEPALIVE.items()
                    if hasattr(socket, name)
                },
            },
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            accept_content=["json"],
            task_ignore_result=True,
            # The task only takes delivery, so no run, however long, meets the visibility timeout.
            task_acks_late=False,
            # Celery's remote commands are unsigned, and one of them is `shutdown`.
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )
        return app

    def _tls_options(self) -> dict[str, Any] | None:
        """The URL's own `ssl_` options. Unlike Celery's default, ours checks the certificate."""
        if not self._url.startswith("rediss:"):
            return None
        given: dict[str, Any] = parse_url(self._url)  # type: ignore[no-untyped-call]
        checked = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
        return checked | {name: value for name, value in given.items() if name.startswith("ssl_")}
