"""Ansible's `ansible-connection`, with playdeck's changes to the SSH libraries.

Ansible starts that program afresh for each connection that it keeps open, as `network_cli` does.
"""

import runpy
import sys
from pathlib import Path

from webapp.common.spawning import python_command
from webapp.rundir.job import Job
from webapp.worker.inside import ssh_libraries
from webapp.worker.scratch import Scratch


def write(job: Job, scratch: Scratch) -> Path:
    # Among the sockets: at a run's end, the worker ends each process whose command names those.
    script = scratch.connections / "ansible-connection"
    script.write_text(python_command(__name__)[-1])
    without_secrets = Job(
        "", known_hosts=job.known_hosts, node_name=job.node_name, environment=job.environment
    )
    script.with_suffix(".json").write_text(without_secrets.to_json())
    return script


def main() -> None:
    script = Path(sys.argv[0])
    job = Job.from_json(script.with_suffix(".json").read_text())
    ssh_libraries.install(job, Scratch(script.parents[1]))
    runpy.run_module("ansible.cli.scripts.ansible_connection_cli_stub", run_name="__main__")
