"""What to tell someone when ssh refuses a host whose key has changed."""

import re
import shlex

from webapp.rundir.job import Job

_CHANGED = re.compile(r"[Hh]ost key for ([\w.:\[\]%-]+) has changed")
_MITOGENS_WORDS = "SSH reported an unrecognized or mismatching host key"  # It names no address.


def changed_key_advice(ssh_output: str, job: Job | None = None) -> str | None:
    """Without a job, it is for the server's own keys."""
    if _MITOGENS_WORDS in ssh_output:
        return f"If you expected this host's key to change, {_how_to_accept('ADDRESS', job)}."
    changed = _CHANGED.search(ssh_output)
    return advice_for(changed[1], job) if changed else None


def advice_for(name: str, job: Job | None) -> str:
    """`name` is the host as `known_hosts` has it."""
    changed = f"The host key of {_address(name)} has changed."
    return f"{changed} If you expected that, {_how_to_accept(name, job)}."


def _address(name: str) -> str:
    return name.replace("[", "").replace("]", "")


def _how_to_accept(name: str, job: Job | None) -> str:
    who, command = "an admin", f"playdeck known-hosts forget {_address(name)}"
    if job and job.environment:
        who = f"an editor in {job.environment}"
        command += f" --environment {shlex.quote(job.environment)}"
    how = f"on the Credentials page, or on the server with `{command}`"
    if job and job.node_name:
        command = shlex.join(["ssh-keygen", "-R", name, "-f", str(job.known_hosts)])
        who, how = "an admin", f"on node {job.node_name}, `{command}`"
    return f"{who} accepts the new key by forgetting the old one: {how}"
