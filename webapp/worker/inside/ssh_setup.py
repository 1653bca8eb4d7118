"""The part of a run's SSH set-up that is made inside Ansible's process."""

import os
from enum import Enum
from typing import Any, cast

from ansible import constants
from ansible.utils.display import Display

from webapp.rundir.job import Job
from webapp.worker import notices
from webapp.worker.inside import persistent_helper, ssh_libraries
from webapp.worker.inside.changes import Change, Row
from webapp.worker.inside.hooks import around, assign
from webapp.worker.scratch import Scratch

_HELPER_SETTING = "_ANSIBLE_CONNECTION_PATH"  # From ansible-core 2.18 on.


class _Change(Enum):
    SSH_NOTICES = Row(
        "ansible.executor.task_queue_manager:TaskQueueManager.send_callback",
        "say in the log where playdeck overrules a project's ssh configuration",
        is_required=False,
    )
    PERSISTENT_HELPER_FOLDER = Row(
        "ansible.constants:ANSIBLE_CONNECTION_PATH",
        "give network connections the run's host keys and agent, before ansible-core 2.18",
    )


def install(job: Job, scratch: Scratch) -> None:
    _show_notices(scratch)
    ssh_libraries.install(job, scratch)
    helper = persistent_helper.write(job, scratch)
    if _HELPER_SETTING in constants.config.get_configuration_definitions():
        os.environ[_HELPER_SETTING] = str(helper)
        os.unsetenv(_HELPER_SETTING)  # An Ansible that a task starts keeps its own.
    else:
        assign(cast(Change, _Change.PERSISTENT_HELPER_FOLDER), str(helper.parent))


def _show_notices(scratch: Scratch) -> None:
    reader = notices.Reader(scratch)

    @around(cast(Change, _Change.SSH_NOTICES))
    def send_callback(original: Any, *arguments: Any, **keywords: Any) -> None:
        for notice in reader.take_new():
            Display().warning(notice)
        original(*arguments, **keywords)
