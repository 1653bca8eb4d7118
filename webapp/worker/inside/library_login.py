"""What paramiko and libssh both need to know about a connection that Ansible makes with them."""

from pathlib import Path
from typing import Any

from webapp.rundir.job import Job
from webapp.worker.scratch import Scratch


def ansibles_connection(policy: Any) -> Any:
    """The plugin behind a host key policy. None if other code uses the library, as a lookup may."""
    connection = getattr(policy, "connection", None)
    return connection if hasattr(connection, "get_option") else None


def known_hosts_for(connection: Any, job: Job) -> str | None:
    """None where a host's own variable turns the check off, as it does for ssh."""
    return job.known_hosts if connection.get_option("host_key_checking") else None


def as_agents_key(key_file: object, scratch: Scratch) -> Path | None:
    """The file, if it is one of those that stand for a key in the run's agent."""
    path = Path(str(key_file))
    return path if path.parent == scratch.path else None


def known_hosts_name(host: str, port: int | str | None) -> str:
    return host if int(port or 22) == 22 else f"[{host}]:{port}"
