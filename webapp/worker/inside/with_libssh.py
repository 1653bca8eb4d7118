"""Making libssh follow playdeck's host key policy, and log in with a key in the run's agent."""

from pathlib import Path
from typing import Any

from webapp.rundir.job import Job
from webapp.worker.host_keys import advice_for
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import assign
from webapp.worker.inside.library_login import (
    ansibles_connection,
    as_agents_key,
    known_hosts_for,
    known_hosts_name,
)
from webapp.worker.inside.one_key_agent import one_key_agent
from webapp.worker.scratch import Scratch


def adapt(job: Job, scratch: Scratch) -> None:
    from pylibsshext import session
    from pylibsshext.errors import LibsshSessionException

    class Learn:
        def missing_host_key(self, own: Any, host: str, user: str, *details: str) -> None:
            # It is asked about a changed key too.
            if not details[-1].startswith("Host is unknown"):
                raise LibsshSessionException(advice_for(known_hosts_name(host, own.port), job))
            own.hostkey_auto_add(user)

    class Session(session.Session):
        known_hosts: str | None = None
        key_file: Path | None = None

        def set_missing_host_key_policy(self, policy: Any) -> None:
            if connection := ansibles_connection(policy):
                self.known_hosts = known_hosts_for(connection, job)
                self.key_file = as_agents_key(connection._play_context.private_key_file, scratch)
            super().set_missing_host_key_policy(Learn() if self.known_hosts else policy)

        def connect(self, **options: Any) -> None:
            if self.known_hosts:
                options["knownhosts"] = self.known_hosts.replace("%", "%%")
            if self.key_file:
                options["look_for_keys"] = False
            super().connect(**options)

        def verify_knownhost(self) -> Any:
            if self.known_hosts:
                # Again, since libssh has read the account's ssh configuration meanwhile.
                self.set_ssh_options("knownhosts", self.known_hosts)
            return super().verify_knownhost()

        def authenticate_specific_pubkey(self, *key_and_passphrase: Any) -> Any:
            if self.key_file:
                with one_key_agent(self.key_file, scratch):
                    return self.authenticate_pubkey()
            return super().authenticate_specific_pubkey(*key_and_passphrase)

    assign(Change.LIBSSH, Session)
