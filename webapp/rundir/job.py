"""Everything that a worker needs for one run.

A job holds secrets in clear, so it is only ever stored sealed and travels through a socket.
Queued jobs outlive an upgrade: give a new field a default, and never rename one.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from webapp.common.sandbox import Sandbox
from webapp.rundir.deferred import Deferred
from webapp.rundir.layout import PROJECT

OWN_VARIABLES = (
    *("playdeck_run_id", "playdeck_run_url", "playdeck_user", "playdeck_commit"),
    "playdeck_files",
)
SSH_OPTIONS = ("--ssh-common-args", "--ssh-extra-args", "--scp-extra-args", "--sftp-extra-args")


@dataclass
class Login:
    """How to get into a host. `ssh_key` is unencrypted, in OpenSSH form."""

    username: str | None = None
    password: str | None = None
    ssh_key: str | None = None
    public_key: str | None = None
    become_method: str | None = None
    become_user: str | None = None
    become_password: str | None = None
    certificate: str | None = None
    """An SSH certificate for `ssh_key`."""


@dataclass
class Source:
    """Where a project's files come from: a folder on the server, a git repository or a tree."""

    name: str
    cache: str
    """The project's own folder for what is downloaded or kept between its runs."""
    folder: str | None = None
    git_url: str | None = None
    ref: str | None = None
    own_ref: str | None = None
    """The project's saved `ref`, of which `ref` may be a commit or a replacement."""
    directory: str = ""
    """The project's folder in which Ansible runs."""
    python_requirements: str | None = None
    """A file in `directory`, from which the project's runtime is built."""
    generation: str = ""
    """It changes with each reinstall, so that a node builds its runtime anew as well."""
    login: Login = field(default_factory=Login)
    env: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    """Text to mask in what git, ansible-galaxy and uv print."""
    deferred: Deferred = field(default_factory=dict)
    """What `login` and `env` still lack."""
    timeout: float = 600
    """Seconds for the fetch and the install together."""
    requirements: Literal["install", "refresh", "reinstall", "resolve", "skip"] = "install"
    """`refresh` installs anew what has no fixed version. `resolve` only finds `branches`."""
    branches: dict[str, str] = field(default_factory=dict)
    """By `URL#BRANCH`, the commits to take of the requirements that follow a branch."""
    published_only: bool = False
    """Refuse a commit that no branch or tag reaches, such as one of a stranger's pull request."""
    line_of: str | None = None
    """Refuse a commit at which this ref has never stood."""
    tells_default_branch: bool = False
    is_admins: bool = False
    """Whether an admin chose `git_url`, which may then be a path that the sandbox hides."""
    offline: bool = False
    """Take what the cache has of the commit `ref`, and go on without whatever it lacks."""
    tree: str | None = None
    """The key of a tree that was sent with the run, and takes the place of the project's files."""
    archive: str = field(default="", repr=False)
    """That tree's .tar.gz, in Base64. The engine adds it to a stored job as it starts."""

    def path_of(self, path: str, root: str = "") -> str:
        """Make a path that starts at `directory` start at the project's top, or at `root`."""
        return os.path.normpath(os.path.join(root, self.directory, path))


@dataclass
class PasswordPlace:
    """A folder in which the files of the `password` lookup are kept for a project."""

    folder: str
    """Under the run's directory, or `/` for all that is elsewhere."""
    project: str
    prefix: str
    """What their paths start with among the project's passwords."""


@dataclass
class Passwords:
    """A project's generated passwords in the run's environment, by path."""

    seed: str = ""
    """A new password follows from it, so two runs that race make the same one."""
    kept: dict[str, str] = field(default_factory=dict)
    in_use: list[str] = field(default_factory=list)
    """Those that a lookup has asked for. Any other path is only somebody's word."""
    outside: dict[str, list[str] | None] = field(default_factory=dict)
    """Those outside of all environments, with some of their hosts, or None if no run has had it."""


def commit_key(source: Source) -> str:
    """Under which a job's `basis` has the commit of this project."""
    return f"the commit of project {source.name}"


@dataclass
class Job:
    playbook: str
    """A path under the project folder: a key of `files`, or one of the project's own files.
    It may also be the name of a collection's playbook."""
    files: dict[str, str] = field(default_factory=dict)
    """Text to write, by path under the run's directory."""
    secret_files: list[str] = field(default_factory=list)
    """The keys of `files` that must not be written in clear."""
    project: Source | None = None
    inventory_project: Source | None = None
    """The inventory's project, where that is another one."""
    inventory_directory: str = ""
    """Its `directory`, which a node needs too."""
    inventories: list[str] = field(default_factory=list)
    """Inventory sources, by path under the run's directory."""
    vars_files: list[str] = field(default_factory=list)
    """The same for `-e @FILE`. A later one wins."""
    keep_files: list[str] = field(default_factory=list)
    """Glob patterns, from the working folder."""
    run_id: int = 0
    """The engine sets it as the run starts. It stays 0 for a side job."""
    run_url: str = ""
    user: str = ""
    notes: list[str] = field(default_factory=list)
    """Lines for the log, about what the request may not have meant."""
    options: list[str] = field(default_factory=list)
    """Options for ansible-playbook, each in the form `--name=value`."""
    second_limit: str | None = None
    """A host pattern that narrows the run further, and cannot widen its `--limit`."""
    only_hosts: str | None = None
    """For an apply, its dry run's hosts. Except in a preview, this replaces `second_limit`."""
    left_behind: list[tuple[list[str], list[str]]] = field(default_factory=list)
    """Hosts of an earlier run that this one leaves out, with the variables that were set there."""
    handlers_due: dict[str, list[str]] = field(default_factory=dict)
    """By host, those that the run which this one repeats had notified and not run."""
    answers: list[dict[str, Any]] = field(default_factory=list)
    """The `question` and `answer` of its dry run's prompts."""
    guard_localhost: bool = False
    """Refuse a play or a delegation that a launch's text puts on the implicit localhost."""
    answered: dict[str, Any] | None = None
    """The variables that hold that text, each with the template's own value for it, or None."""
    environment: str | None = None
    """Its runs keep their host keys and caches apart from others'."""
    needs_sandbox: bool | None = None
    """False if an admin has let the job out. None leaves it to the server's state at its start."""
    basis: dict[str, str] | None = None
    """What the projects must be like: see `worker.projects.basis`. If empty, report that."""
    strategy: str | None = None
    pause_after: str | None = None
    preview: bool = False
    """List the hosts and tasks, and run nothing."""
    previews_variables: bool = False
    show_output: bool = False
    """Put each result in the log, as the `ansible` command does."""
    prepare_only: bool = False
    """Fetch the projects and install their requirements, and run nothing."""
    look_up_only: bool = False
    """Ask the secret stores for what is deferred, and run nothing."""
    packed: bool = False
    """The projects travel as a bundle: a `prepare_only` job writes it, and any other opens it."""
    queue: str | None = None
    """Run on a node that serves this queue."""
    node_id: str | None = None
    """On a node, its own. Before that, the node to choose if it is still there."""
    node_name: str | None = None
    spent_seconds: float = 0
    """How much of `timeout` went on packing the projects for a node."""

    inventory_login: Login = field(default_factory=Login)
    run_login: Login = field(default_factory=Login)
    host_logins: dict[str, Login] = field(default_factory=dict)
    vault_passwords: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    credential_files: dict[str, str] = field(default_factory=dict)
    """Their texts, by the environment variable that is to hold each one's path."""
    secrets: list[str] = field(default_factory=list)
    """Text to mask in every event."""
    deferred: Deferred = field(default_factory=dict)
    """What the logins, `vault_passwords`, `env` and secret files still lack."""
    lookup_timeout: float = 60
    password_places: list[PasswordPlace] = field(default_factory=list)
    passwords: dict[str, Passwords] = field(default_factory=dict)
    """By project."""
    sealing_key: str | None = None
    """A Fernet key for what an event must carry but no viewer may read."""
    fingerprint_key: str | None = None
    """A dry run and its second look share one, so that only they can compare a host's files."""
    seals_outputs: bool = False
    """Put the true values of masked outputs in the recap, sealed, for a pipeline's next step."""

    known_hosts: str | None = None
    cache_dir: str | None = None
    facts_root: str | None = None
    """For the cached facts of a job with no project."""
    inventory_cache: str | None = None
    real_folder: str | None = None
    """Where Ansible runs, if `working_folder` has only links to that and files of ours."""
    sandbox: Sandbox | None = None
    hidden_paths: list[str] | None = None
    """Folders for the sandbox to hide, beside those that it always does."""
    async_root: str | None = None
    default_forks: int = 5
    timeout: float | None = None
    prompt_timeout: float | None = None
    max_result_bytes: int = 8 << 20
    max_run_bytes: int = 512 << 20
    max_kept_bytes: int = 100 << 20
    max_kept_files: int = 1000

    @property
    def logins(self) -> list[Login]:
        return [self.run_login, self.inventory_login, *self.host_logins.values()]

    @property
    def secrets_beside_logins(self) -> list[object]:
        own_files = [self.files[name] for name in self.secret_files]
        return [self.vault_passwords, self.env, self.credential_files, own_files]

    @property
    def working_folder(self) -> str:
        """Where Ansible runs, by its path under the run's directory."""
        return self.project.path_of(".", PROJECT) if self.project else PROJECT

    @property
    def cache_owner(self) -> str:
        """A cached fact can name a program, so a run that was let out reads no sandboxed run's."""
        return (self.environment or "") + ("/unsandboxed" if self.needs_sandbox is False else "")

    @property
    def async_folder_name(self) -> str:
        """The same for a run and for the polls of its async jobs, and for no other job."""
        return hashlib.sha256(str(self.sealing_key).encode()).hexdigest()[:32]

    def to_json(self) -> str:
        return json.dumps(self, default=vars)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        fields: dict[str, Any] = json.loads(text)
        for name in ("inventory_login", "run_login"):
            fields[name] = Login(**fields[name])
        fields["host_logins"] = {
            host: Login(**each) for host, each in fields["host_logins"].items()
        }
        for name in ("project", "inventory_project"):
            if source := fields.get(name):
                source.pop("in_place", None)  # Jobs were stored with it before 0.5.
                fields[name] = Source(**source | {"login": Login(**source["login"])})
        if sandbox := fields.get("sandbox"):
            fields["sandbox"] = Sandbox(**sandbox)
        places = fields.get("password_places", [])
        fields["password_places"] = [PasswordPlace(**each) for each in places]
        fields["passwords"] = {k: Passwords(**v) for k, v in fields.get("passwords", {}).items()}
        return cls(**fields)
