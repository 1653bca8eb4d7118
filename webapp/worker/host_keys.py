"""What to tell someone when ssh refuses a host whose key has changed."""

import re
import shlex

from webapp.rundir.job import Job

_CHANGED = re.compile(r"[Hh]ost key for ([\w.:\[\]%-]+) has changed")


def changed_key_advice(ssh_output: str, job: Job | None = None) -> str | None:
    """Without a job, it is for the server's own keys."""
    changed = _CHANGED.search(ssh_output)
    return advice_for(changed[1], job) if changed else None


def advice_for(name: str, job: Job | None) -> str:
    """`name` is the host as `known_hosts` has it."""
    address = name.replace("[", "").replace("]", "")
    who, command = "an admin", f"playdeck known-hosts forget {address}"
    if job and job.environment:
        who = f"an editor in {job.environment}"
        command += f" --environment {shlex.quote(job.environment)}"
    how = f"on the Credentials page, or on the server with `{command}`"
    if job and job.node_name:
        command = shlex.join(["ssh-keygen", "-R", name, "-f", str(job.known_hosts)])
        who, how = "an admin", f"on node {job.node_name}, `{command}`"
    return (
        f"The host key of {address} has changed. If you expected that, {who} accepts the new "
        f"key by forgetting the old one: {how}."
    )
