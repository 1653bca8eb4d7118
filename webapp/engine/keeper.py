"""The web side's part in the engine's life: start one whenever none is running."""

import logging
import os
import subprocess
import threading
import time

from webapp.common.locks import try_lock
from webapp.common.spawning import python_command
from webapp.core.instance import Instance

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.25


def keep_engine_running(instance: Instance) -> None:
    def keep() -> None:
        while True:
            try:
                _run_engine_if_none(instance)
            except OSError as error:
                log.error("The engine cannot be started: %s", error)
            time.sleep(_LOOK_SECONDS)

    threading.Thread(target=keep, daemon=True).start()


def _run_engine_if_none(instance: Instance) -> None:
    # Taking the lock here and handing it over means that only one is ever started.
    if (lock := try_lock(instance.engine_lock)) is None:
        return
    try:
        engine = subprocess.Popen(
            python_command("webapp.engine.main", str(lock)),
            stdin=subprocess.PIPE,
            pass_fds=[lock],
            env=os.environ | {"PLAYDECK_INSTANCE": str(instance.root)},
            start_new_session=True,
        )
    finally:
        os.close(lock)
    log.warning("The engine exited with code %d; starting another", engine.wait())
    if engine.stdin:
        engine.stdin.close()
