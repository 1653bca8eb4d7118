"""A process that has imported Ansible before its job is known."""

import socket
import subprocess
import sys
from pathlib import Path

from webapp.common.spawning import python_command
from webapp.worker import handover
from webapp.worker.ansible_config import config_file
from webapp.worker.environment import Environment, base_environment, import_time_part
from webapp.worker.scratch import Scratch


class PreloadedAnsible:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._env = base_environment(scratch)
        self._config = _config_version(self._env)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(scratch.handover))
            listener.listen()
            self._process = subprocess.Popen(
                python_command("webapp.worker.inside.preload", str(listener.fileno())),
                env=self._env,
                cwd=scratch.path,
                # It ends when this pipe closes, so it cannot outlive a killed spare.
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
            )

    def fits(self, env: Environment) -> bool:
        """Ansible reads its configuration at import, so a run must have the same one."""
        return (
            self._process.poll() is None
            and self._scratch.handover.exists()
            and import_time_part(env) == import_time_part(self._env)
            and _config_version(env) == self._config
        )

    @property
    def command(self) -> list[str]:
        """What ansible-runner starts in place of ansible-playbook."""
        return [sys.executable, "-I", "-S", handover.__file__, str(self._scratch.handover)]

    def dismiss(self) -> None:
        self._process.kill()
        self._process.wait()


def _config_version(env: Environment) -> tuple[Path, int] | None:
    path = config_file(env)
    return (path, path.stat().st_mtime_ns) if path else None
