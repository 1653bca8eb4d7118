"""The instance folder, which holds all of a server's data."""

import os
from dataclasses import dataclass
from pathlib import Path

from webapp.common import fifo
from webapp.rundir.layout import RunDir


class StartupError(Exception):
    """The server cannot start. The message says why, and what to do."""


@dataclass(frozen=True)
class Instance:
    root: Path

    @property
    def database(self) -> Path:
        return self.root / "playdeck.db"

    @property
    def secret_key(self) -> Path:
        return self.root / "secret.key"

    @property
    def admin_token(self) -> Path:
        return self.root / "admin.token"

    @property
    def known_hosts(self) -> Path:
        return self.root / "known_hosts"

    @property
    def host_keys_of_environments(self) -> Path:
        return self.root / "known_hosts.d"

    @property
    def backup_places(self) -> Path:
        """Lists the backups and their folders, which the sandbox hides."""
        return self.root / "backup-places"

    @property
    def keys(self) -> Path:
        return self.root / "keys"

    @property
    def projects(self) -> Path:
        return self.root / "projects"

    @property
    def project_caches(self) -> Path:
        return self.projects / ".cache"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def side_jobs(self) -> Path:
        return self.root / "jobs"

    @property
    def async_jobs(self) -> Path:
        return self.root / "async"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def setup_lock(self) -> Path:
        return self.root / "setup.lock"

    @property
    def engine_lock(self) -> Path:
        return self.root / "engine.lock"

    @property
    def engine_wakeup(self) -> Path:
        return self.root / "engine.wake"

    def run_dir(self, run_id: int) -> RunDir:
        return RunDir(self.runs / str(run_id))

    def create(self) -> None:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            self.root.chmod(0o700)
            for folder in (self.keys, self.projects, self.runs, self.side_jobs):
                folder.mkdir(mode=0o700, exist_ok=True)
            self.known_hosts.touch(mode=0o600)
        except OSError as error:
            raise StartupError(
                f"The instance folder {self.root} cannot be used: {error.strerror}. "
                "Set PLAYDECK_INSTANCE to a folder that this user owns."
            ) from error

    def wake_engine(self) -> bool:
        """Tell the engine that there is work. False if none is running."""
        return fifo.send(self.engine_wakeup, b".")

    def engine_is_up(self) -> bool:
        return fifo.send(self.engine_wakeup)


def write_private(path: Path, content: bytes) -> None:
    """Replace a file in one step, readable only by its owner."""
    draft = path.with_name(f".{path.name}.new")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def bundled(name: str) -> Path:
    """A top-level folder of the checkout, which a wheel carries inside the package."""
    package = Path(__file__).parents[1]
    in_wheel = package / "bundled" / name
    return in_wheel if in_wheel.is_dir() else package.parent / name
