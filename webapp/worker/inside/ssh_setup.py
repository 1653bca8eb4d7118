"""The part of a run's SSH set-up that is made inside Ansible's process."""

import os
from typing import Any

from webapp.rundir.job import Job
from webapp.worker.inside import persistent_helper, ssh_libraries
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, assign
from webapp.worker.scratch import Scratch
from webapp.worker.ssh import following_policy

_PROGRAMS = ("ssh_executable", "scp_executable", "sftp_executable")
_HELPER_SETTING = "_ANSIBLE_CONNECTION_PATH"  # From ansible-core 2.18 on.


def install(job: Job, scratch: Scratch) -> None:
    @around(Change.SSH_PROGRAMS)
    def get_option(original: Any, connection: Any, option: str, *rest: Any, **keywords: Any) -> Any:
        value = original(connection, option, *rest, **keywords)
        return following_policy(value, scratch) if option in _PROGRAMS and value else value

    ssh_libraries.install(job, scratch)
    helper = persistent_helper.write(job, scratch)
    assign(Change.PERSISTENT_HELPER_FOLDER, str(helper.parent))
    os.environ[_HELPER_SETTING] = str(helper)
    os.unsetenv(_HELPER_SETTING)  # An Ansible that a task starts keeps its own.
