"""The run request, and which parts of it are secret."""

import re
import shlex
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from playdeck.formats.project_files import climbs_out
from webapp.core.problems import Invalid
from webapp.core.reading.fields import (
    UP_TO_10_000,
    UP_TO_A_MILLION,
    Data,
    FileText,
    Line,
    LongLine,
    Moment,
    Paths,
    words,
)
from webapp.core.reading.passwords import map_passwords, map_passwords_in_text
from webapp.core.reading.secrets import Change, Place
from webapp.resources.credentials.schema import Word
from webapp.resources.inventories.schema import InlineHosts, WithInventory, map_inventory
from webapp.resources.projects.schema import Strategy
from webapp.runs.models import Kind
from webapp.runs.trees.schema import GivenTree, TreeBase

WHAT_RUNS = ("module", "tasks", "plays", "playbook", "template")
SSH_ARGUMENTS = ("ssh_common_args", "ssh_extra_args", "scp_extra_args", "sftp_extra_args")

_WITH_MODULE_ONLY = ("args", "literal_args", "async", "poll")
_WITH_ADHOC_ONLY = ("gather_facts", "serial", "max_fail_percentage")
_LONGEST_OPTION = 130_000  # Linux takes 128 kB in one argument.
_MOST_RECURSIONS = 2
_YEAR = 366 * 24 * 60 * 60
_MODULE_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_PLAIN_NAME = re.compile(r"\w[\w.-]*")
# Ansible also splits a pattern at these, and reads a piece that starts with @ as a file's path.
_FILE_OF_HOSTS = re.compile(r"(^|[\s:\[\]])@")


def exactly(host: str) -> str:
    """A pattern for this one name, even if it has characters that patterns give a meaning to."""
    if _PLAIN_NAME.fullmatch(host):
        return host
    escaped = re.sub(r"[^\w]", lambda found: f"\\U{ord(found[0]):08x}", host)
    return f"~^{escaped}$"


def _patterns(value: str | list[str]) -> str | list[str]:
    parts = [part.strip() for pattern in words(value) for part in pattern.split(",")]
    # Ansible reads an empty pattern as every host.
    if not any(re.sub(r"[\s:!&\[\]]", "", part) for part in parts):
        raise ValueError("Name at least one host or group. `all` is every host.")
    for part in parts:
        if part.startswith("-") or _FILE_OF_HOSTS.search(part):
            raise ValueError(
                "A pattern cannot start with @ or -: Ansible would not read it as one."
            )
        if re.search(r"\{[{%#]", part):
            raise ValueError("A pattern cannot hold a template.")
    return value


def _module_name(name: str) -> str:
    if not _MODULE_NAME.fullmatch(name):
        raise ValueError("Give only a module's name, such as `shell`; its arguments go in `args`.")
    return name


def _fits_one_option(value: str | list[str]) -> str | list[str]:
    if len(",".join(words(value)).encode()) > _LONGEST_OPTION:
        raise ValueError(f"Together, these may have {_LONGEST_OPTION} bytes at most.")
    return value


def _inside_the_project(patterns: str | list[str]) -> str | list[str]:
    for pattern in words(patterns):
        if climbs_out(pattern) or ".." in pattern.split("/"):
            raise ValueError(
                "A pattern starts at the project's folder, and cannot have `..`. "
                "To keep another file, have the playbook copy it to `playdeck_files`."
            )
        if pattern.count("**") > _MOST_RECURSIONS:
            raise ValueError(f"A pattern can have `**` at most {_MOST_RECURSIONS} times.")
    return patterns


def _below_the_top(folder: str) -> str:
    if climbs_out(folder):
        raise ValueError("Give a folder in the project or the tree, from its top.")
    return folder


def _as_a_shell_splits(arguments: str) -> str:
    try:
        shlex.split(arguments)
    except ValueError as error:
        raise ValueError(f"These cannot be split into arguments: {error}.") from None
    return arguments


SshArguments = Annotated[LongLine, Field(max_length=10_000), AfterValidator(_as_a_shell_splits)]
Patterns = Annotated[
    LongLine | Annotated[list[LongLine], UP_TO_A_MILLION], AfterValidator(_patterns)
]
_WordsInOneLine = Annotated[LongLine, Field(min_length=1)]
Words = Annotated[
    _WordsInOneLine | Annotated[list[Line], UP_TO_10_000], AfterValidator(_fits_one_option)
]
Items = Annotated[list[dict[str, Any]], UP_TO_A_MILLION]
PauseAfter = Literal["first_batch", "each_batch"]
Verbosity = Annotated[int, Field(ge=0, le=6)]
Seconds = Annotated[int, Field(ge=0, le=_YEAR)]
Batch = Annotated[int, Field(ge=0, le=10**6)] | Annotated[str, Field(pattern=r"^[0-9]{1,6}%?$")]


class RunRequest(WithInventory):
    """Give exactly one of `module`, `tasks`, `plays`, `playbook` and `template`."""

    uploads: ClassVar[dict[str, str]] = {"playbook": "plays", "inventory": "inventory_text"}
    binary_uploads = ("tree",)

    module: Annotated[Line, AfterValidator(_module_name)] | None = Field(
        None, description="The module of one ad-hoc task."
    )
    args: str | Data | None = Field(None, description="As after `ansible -a`, or an object.")
    tasks: FileText | Items | None = Field(None, description="A list of tasks.")
    plays: FileText | Items | None = Field(None, description="A whole playbook.")
    playbook: Line | None = Field(
        None, description="A file in the project, or a collection's playbook by its full name."
    )
    project: Line | None = None
    ref: Word | None = Field(None, description="A branch, tag or commit of a git project.")
    directory: Annotated[Line, AfterValidator(_below_the_top)] | None = Field(
        None, description="The project's folder in which Ansible runs, in place of its own."
    )
    template: Line | None = Field(None, description="A saved template.")
    tree: GivenTree = Field(
        None,
        description="A .tar.gz in a multipart body, which takes the place of the project's files. "
        "Or the number of a run, for that run's tree.",
    )
    tree_directory: Annotated[Line, AfterValidator(_below_the_top)] | None = Field(
        None, description="The tree's folder in which Ansible runs."
    )
    tree_base: TreeBase | None = Field(
        None, description="The commit that the tree is based on, and which files differ."
    )

    hosts: Patterns | None = Field(None, description="The host pattern, with `module` or `tasks`.")
    inventory: Line | InlineHosts | None = Field(
        None, description="A saved inventory's name, or inline hosts."
    )
    inventory_paths: Paths | None = Field(
        None, description="Files or folders in the project, as `-i` given several times."
    )
    vars_files: Paths | None = Field(None, description="Files in the project, as `-e @FILE`.")
    vars_text: FileText | Annotated[list[FileText], Field(max_length=100)] | None = Field(
        None,
        description="The text of such files: YAML, JSON or a vault. It wins over `vars_files`.",
    )
    extra_vars: Data = Field({}, description="Variables. Their values are never templated.")
    secret_vars: Data = Field({}, description="Like `extra_vars`, but masked everywhere.")
    literal_args: bool = Field(False, description="Do not template `args`.")
    async_seconds: Seconds | None = Field(None, alias="async", description="As `ansible -B`.")
    poll: Seconds | None = Field(None, description="As `ansible -P`.")

    limit: Patterns | None = None
    tags: Words | None = None
    skip_tags: Words | None = None
    check: bool = False
    diff: bool = False
    become: bool = False
    become_user: Word | None = None
    connection: Annotated[Line, Field(pattern=r"^\w[\w.-]*$")] | None = Field(
        None, description="The connection plugin, as `-c`."
    )
    connect_timeout: Annotated[int, Field(ge=1, le=_YEAR)] | None = Field(
        None, description="Seconds to wait for a connection, as `-T`."
    )
    ssh_common_args: SshArguments | None = Field(None, description="For ssh, scp and sftp.")
    ssh_extra_args: SshArguments | None = Field(None, description="For ssh alone.")
    scp_extra_args: SshArguments | None = Field(None, description="For scp alone.")
    sftp_extra_args: SshArguments | None = Field(None, description="For sftp alone.")
    forks: Annotated[int, Field(ge=1)] | None = None
    verbosity: Verbosity = 0
    start_at_task: Line | None = None
    force_handlers: bool = Field(False, description="Run handlers even on a host that has failed.")
    flush_cache: bool = Field(False, description="Clear the hosts' cached facts first.")
    keep_files: Annotated[Paths, AfterValidator(_inside_the_project)] | None = Field(
        None, description="Glob patterns, from the project's folder, of files to keep if written."
    )

    gather_facts: bool = False
    serial: Batch | Annotated[list[Batch], UP_TO_10_000] | None = None
    max_fail_percentage: Annotated[float, Field(ge=0, le=100)] | None = None

    pause_after: PauseAfter | None = Field(
        None, description="With `serial`: wait for a person after this, as for a canary."
    )
    timeout: Annotated[float, Field(gt=0, le=_YEAR)] | None = Field(
        None, description="Seconds for the whole run, from its start."
    )
    exclusive: bool = Field(False, description="Never share a host with another exclusive run.")
    sandbox: bool = Field(True, description="With false, an admin lets the run out of the sandbox.")
    strategy: Strategy | None = None
    queue: Line | None = Field(None, description="Run on a node that serves this queue.")
    not_before: Moment | None = Field(None, description="Stay queued until this time.")
    name: Line | None = Field(None, description="A label for the history.")

    @property
    def kind(self) -> Kind:
        """Ask this once the template is filled in. Then only a pipeline still names one."""
        if self.template:
            return Kind.PIPELINE
        if self.model_fields_set == {"name"}:
            return Kind.APPROVAL
        return Kind.ADHOC if self.module or self.tasks is not None else Kind.PLAYBOOK

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        given = {
            type(self).model_fields[name].alias or name
            for name in self.model_fields_set
            if getattr(self, name) is not False
        }
        chosen = [name for name in WHAT_RUNS if name in given]
        if len(chosen) != 1:
            choices = "`module`, `tasks`, `plays`, `playbook` or `template`"
            found = f", not {' and '.join(chosen)}" if chosen else ""
            raise Invalid(chosen[-1] if chosen else "module", f"Give one of {choices}{found}.")
        self._check_tree(given)
        if self.template:
            return self  # The template says what else a launch may set.
        if self.inventory is not None and self.inventory_text is not None:
            raise Invalid("inventory_text", "Give `inventory` or `inventory_text`, not both.")
        if self.kind is Kind.PLAYBOOK:
            if self.hosts is not None:
                raise Invalid("hosts", "A playbook names its own hosts. Narrow them with `limit`.")
            _refuse(given, _WITH_ADHOC_ONLY, "`module` or `tasks`; a playbook sets it in its plays")
        elif self.hosts is None:
            raise Invalid("hosts", "Say which hosts to run on, such as `all` or `localhost`.")
        if not self.module:
            _refuse(given, _WITH_MODULE_ONLY, "`module`")
        if self.poll is not None and not self.async_seconds:
            raise Invalid("poll", "This needs `async`, the most seconds that the job may take.")
        for name in self.extra_vars.keys() & self.secret_vars.keys():
            raise Invalid(f"secret_vars.{name}", "This variable is in `extra_vars` too.")
        return self

    def _check_tree(self, given: set[str]) -> None:
        if self.tree is None:
            _refuse(given, ("tree_directory", "tree_base"), "`tree`")
        elif self.template:
            raise Invalid("tree", "A template runs its own files. Give `playbook` in its place.")
        elif self.ref:
            raise Invalid("ref", "A tree takes the place of the project's files, so it has no ref.")
        elif self.directory:
            raise Invalid("directory", "With a tree, give `tree_directory`.")
        elif isinstance(self.tree, int):
            _refuse(given, ("tree_base",), "an uploaded `tree`")


def _refuse(given: set[str], fields: tuple[str, ...], goes_with: str) -> None:
    for name in fields:
        if name in given:
            raise Invalid(name, f"This goes only with {goes_with}.")


def map_request(body: dict[str, Any], change: Change, place: Place = ()) -> dict[str, Any]:
    """The mapper for the secrets of a run request."""
    mapped = map_inventory(body, change, place)
    for name, value in body.items():
        where = (*place, name)
        if name == "secret_vars":
            mapped[name] = {key: change((*where, key), each) for key, each in value.items()}
        elif name == "extra_vars":
            mapped[name] = map_passwords(value, change, where, templated=False)
        elif name == "vars_text" and isinstance(value, list):
            mapped[name] = [
                map_passwords_in_text(each, change, (*where, str(index)), is_yaml=True)
                for index, each in enumerate(value)
            ]
        elif name in ("tasks", "plays", "vars_text") and isinstance(value, str):
            mapped[name] = map_passwords_in_text(value, change, where, is_yaml=True)
        elif name in ("tasks", "plays", "args"):
            mapped[name] = map_passwords(value, change, where)
    return mapped
