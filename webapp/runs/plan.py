"""Turning a request into a job. All that can be refused without Ansible is refused here."""

import importlib.util
import json
from dataclasses import dataclass
from typing import Any

import yaml
from cryptography.fernet import Fernet

from playdeck.formats.vaulted import is_vaulted
from webapp.core.problems import Invalid
from webapp.core.reading import secrets
from webapp.core.reading.documents import as_data, compose_yaml
from webapp.core.reading.fields import words
from webapp.core.settings import settings
from webapp.core.storage.off_loop import grows_with_input
from webapp.resources.credentials.opening import ResolvedCredential
from webapp.resources.credentials.resolve import resolve as resolve_credential
from webapp.resources.inventories.building import ResolvedInventory
from webapp.resources.inventories.resolve import resolve as resolve_inventory
from webapp.rundir.deferred import needed_by
from webapp.rundir.job import OWN_VARIABLES, Job, Login, Source
from webapp.rundir.layout import PROJECT
from webapp.rundir.queues import NAME_RULE, is_name
from webapp.runs.models import Kind
from webapp.runs.playbook import PLAYBOOK, generate_playbook
from webapp.runs.request import SSH_ARGUMENTS, RunRequest, map_request
from webapp.runs.source import choose_sources
from webapp.runs.stray_masks import refuse_masked_text, refuse_masked_variables

_CODE_AND_VARIABLES = {"args", "tasks", "plays", "vars_text", "extra_vars", "secret_vars"}
_CREDENTIALS_VARIABLES = "vars/credential.json"


@dataclass
class Plan:
    job: Job
    project: str | None
    uses: list[str]
    """The saved things that the run needs."""


def plan_run(request: RunRequest, templated_vars: dict[str, Any] | None = None) -> Plan:
    """`templated_vars` are a template's own: Ansible templates them, and `extra_vars` beat them."""
    if templated_vars is None:  # A template's text is checked when it is saved.
        refuse_masks(request)
    inventory = resolve_inventory(request.inventory, request.inventory_text)
    return _plan_on(inventory, request, templated_vars or {})


@grows_with_input
def refuse_masks(request: RunRequest) -> None:
    secrets.restore(map_request, request.as_given(), {})
    refuse_masked_variables(request.extra_vars)
    refuse_masked_text(request.as_given())


@grows_with_input
def _plan_on(
    inventory: ResolvedInventory, request: RunRequest, templated_vars: dict[str, Any]
) -> Plan:
    own = resolve_credential(request.credential, "credential")
    sources = choose_sources(request, inventory)
    strategy = request.strategy or sources.strategy
    _check_limits(request, strategy, sources.project)
    hosts = inventory.host_access.values()
    # Vault passwords and environment variables hold for the whole run, wherever they were given.
    shared = ResolvedCredential(
        vault_passwords={k: v for each in hosts for k, v in each.vault_passwords.items()},
        env={k: v for each in hosts for k, v in each.env.items()},
        secrets=[secret for each in hosts for secret in each.secrets],
        deferred={k: v for each in hosts for k, v in each.deferred.items()},
    )
    shared = sources.access | shared | inventory.default_access | own

    code = request.as_given(_CODE_AND_VARIABLES)
    hidden = secrets.texts_of(list(secrets.find(map_request, code).values()))
    playbooks = {} if request.playbook else generate_playbook(request)
    files = {f"{PROJECT}/{sources.path_of(name)}": text for name, text in playbooks.items()}
    variables = _vars_files(request, templated_vars)
    if shared.variables:
        variables[_CREDENTIALS_VARIABLES] = json.dumps(as_data(shared.variables))
    job = Job(
        playbook=sources.path_of(request.playbook or PLAYBOOK),
        files=files | variables | inventory.files,
        secret_files=[
            *(variables if hidden or shared.variables else []),
            *(inventory.files if inventory.secrets else []),
        ],
        project=sources.project,
        inventory_project=sources.inventory_project,
        inventory_directory=sources.inventory_project.directory
        if sources.inventory_project
        else "",
        inventories=[*inventory.files, *sources.inventories],
        vars_files=[*sources.vars_files, *variables],
        keep_files=words(request.keep_files),
        notes=[*inventory.notes, *sources.notes, *_overruled(request, templated_vars, shared)],
        options=_options(request, shared.login),
        strategy=strategy,
        pause_after=request.pause_after,
        queue=queue_for(request.queue),
        show_output=request.kind is Kind.ADHOC,
        inventory_login=inventory.default_access.login,
        run_login=own.login,
        host_logins={host: access.login for host, access in inventory.host_access.items()},
        vault_passwords=shared.vault_passwords,
        env=shared.env,
        credential_files=shared.files,
        secrets=sorted({*hidden, *inventory.secrets, *shared.secrets}),
        sealing_key=Fernet.generate_key().decode(),
        timeout=request.timeout,
        needs_sandbox=None if request.sandbox else False,
    )
    job.deferred = needed_by(shared.deferred, job.logins, job.secrets_beside_logins)
    project = sources.project.name if sources.project and not request.tree else request.project
    return Plan(job, project, [*inventory.uses, *own.uses, *sources.access.uses])


def queue_for(asked: str | None) -> str | None:
    if asked and not settings().broker_url:
        raise Invalid("queue", "This server has no nodes. They need PLAYDECK_BROKER_URL.")
    if asked and not is_name(asked):
        raise Invalid("queue", f"A queue's name has {NAME_RULE}.")
    return asked or settings().default_queue


def _check_limits(request: RunRequest, strategy: str | None, project: Source | None) -> None:
    if request.pause_after and request.kind is Kind.ADHOC and not request.serial:
        raise Invalid("pause_after", "This needs `serial`. Without, all hosts are one batch.")
    if request.forks and request.forks > (most := settings().max_forks):
        raise Invalid("forks", f"At most {most} forks are allowed (PLAYDECK_MAX_FORKS).")
    if queue_for(request.queue) or (project and project.python_requirements):
        return  # Whether it has Mitogen is for the node or the runtime to say.
    if strategy == "mitogen" and not importlib.util.find_spec("ansible_mitogen"):
        message = "Mitogen is not installed. Install playdeck with its `mitogen` extra."
        raise Invalid("strategy", message)


def _vars_files(request: RunRequest, templated: dict[str, Any]) -> dict[str, str]:
    files = {}
    for index, text in enumerate(words(request.vars_text)):
        field = f"vars_text.{index}" if isinstance(request.vars_text, list) else "vars_text"
        document = None if is_vaulted(text) else compose_yaml(text, field)
        if not isinstance(document, yaml.MappingNode | None):
            raise Invalid(field, "Give each variable on its own line, as `name: value`.")
        if document or is_vaulted(text):
            files[f"vars/text-{index + 1}.yml"] = text
    if variables := templated | as_data(request.extra_vars | request.secret_vars):
        files["vars/extra.json"] = json.dumps(variables, ensure_ascii=False)
    return files


def _overruled(
    request: RunRequest, templated: dict[str, Any], access: ResolvedCredential
) -> list[str]:
    given = {*templated, *request.extra_vars, *request.secret_vars}
    setters = dict.fromkeys(access.variables, "A credential") | dict.fromkeys(
        OWN_VARIABLES, "playdeck"
    )
    return [
        f"{setter} sets {name} itself, so the value that was given for it is not used."
        for name, setter in setters.items()
        if name in given
    ]


def _options(request: RunRequest, login: Login) -> list[str]:
    """Each value is joined to its option, so that none can become an option itself."""
    values = {
        "limit": ",".join(words(request.limit)),
        "tags": ",".join(words(request.tags)),
        "skip-tags": ",".join(words(request.skip_tags)),
        "start-at-task": request.start_at_task,
        "forks": request.forks,
        # As options these give way to a task's own `become_user`; as variables they would not.
        "become-user": request.become_user or login.become_user,
        "become-method": login.become_method,
        "connection": request.connection,
        "timeout": request.connect_timeout,
    }
    # An empty one counts: it takes the place of what ansible.cfg says.
    of_ssh = request.model_dump(include=set(SSH_ARGUMENTS), exclude_none=True)
    switches = {"check": request.check, "diff": request.diff, "become": request.become}
    switches |= {"force-handlers": request.force_handlers, "flush-cache": request.flush_cache}
    return [
        *(f"--{name}={value}" for name, value in values.items() if value),
        *(f"--{name.replace('_', '-')}={value}" for name, value in of_ssh.items()),
        *(f"--{name}" for name, is_on in switches.items() if is_on),
        *["--verbose"] * request.verbosity,
    ]
