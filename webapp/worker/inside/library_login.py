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
    if not job.known_hosts or not connection.get_option("host_key_checking"):
        return None
    # Unlike ssh, they need the file to be there, and would add to a last line that lacks its end.
    with open(job.known_hosts, "a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        if file.read(1) not in (b"", b"\n"):
            file.write(b"\n")
    return job.known_hosts


def as_agents_key(key_file: object, scratch: Scratch) -> Path | None:
    """The file, if it is one of those that stand for a key in the run's agent."""
    path = Path(str(key_file))
    return path if path.parent == scratch.path else None


def known_hosts_name(host: str, port: int | str | None) -> str:
    return host if int(port or 22) == 22 else f"[{host}]:{port}"
