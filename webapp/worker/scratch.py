"""A worker's temporary folder. It is outside the instance because a socket's path must be short."""

import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

PREFIX = "playdeck-run-"
VARIABLE = "PLAYDECK_SCRATCH"
"""Names the folder in the environment of a run's processes, which also marks them as the run's."""

_SHORT_AND_PLAIN = re.compile(r"[\w/.-]{1,16}", re.ASCII)


@dataclass(frozen=True)
class Scratch:
    path: Path

    @classmethod
    def create(cls) -> Self:
        parent = tempfile.gettempdir()
        if not _SHORT_AND_PLAIN.fullmatch(parent):
            parent = "/tmp"
        return cls(Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent)))

    @property
    def control(self) -> Path:
        """The socket on which Ansible's process gets its secrets and the answers to prompts."""
        return self.path / "control"

    def halt_marker(self, point: str) -> Path:
        """While it exists, Ansible asks the worker before each `task` or `batch`."""
        return self.path / f"halt-before-{point}"

    @property
    def handover(self) -> Path:
        return self.path / "handover"

    @property
    def agent(self) -> Path:
        return self.path / "agent"

    @property
    def credential_files(self) -> Path:
        return self.path / "credentials"

    @property
    def bin(self) -> Path:
        return self.path / "bin"

    @property
    def lent_packages(self) -> Path:
        """Links to those of the server's packages that a project's runtime may need too."""
        return self.path / "lent"

    @property
    def uncached(self) -> Path:
        """Lists the modules that a sandboxed run did not find in the cache."""
        return self.path / "uncached"

    @property
    def connections(self) -> Path:
        return self.path / "c"

    @property
    def shared_memory_prefix(self) -> str:
        """Ansible passes SSH passwords in shared memory, which a kill would leave behind."""
        return f"psm_{self.path.name.removeprefix(PREFIX)}_"

    def remove(self) -> None:
        for segment in Path("/dev/shm").glob(f"{self.shared_memory_prefix}*"):
            segment.unlink(missing_ok=True)
        shutil.rmtree(self.path, ignore_errors=True)
