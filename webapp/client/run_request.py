"""Turning the flags of `playdeck run` into a run request."""

import os
from typing import Any
from urllib.parse import quote

import click

from webapp.client.connection import Server
from webapp.client.variables import read_file, read_variables

Flags = dict[str, Any]

_AS_THEY_ARE = (
    *("project", "ref", "limit", "tags", "skip_tags", "check", "diff", "become", "become_user"),
    *("forks", "verbosity", "start_at_task", "async", "timeout", "exclusive", "strategy"),
    *("queue", "name", "literal_args", "inventory_paths", "force_handlers", "flush_cache"),
    *("not_before", "keep_files"),
)


def build_request(server: Server, target: str | None, flags: Flags) -> dict[str, Any]:
    request = _what_runs(target, flags) | _inventory(flags["inventory"], flags["template"])
    for name in _AS_THEY_ARE:
        # An empty `--limit "$UNSET"` is sent and refused. Dropped, it would mean every host.
        if (value := flags[name]) or value == "":
            request[name] = list(value) if isinstance(value, tuple) else value
    if flags["poll"] is not None:
        request["poll"] = flags["poll"]
    survey = []
    if flags["template"] and flags["extra_vars"]:
        survey = server.call(f"/templates/{quote(flags['template'], safe='')}/survey")["survey"]
    request |= _variables(flags, survey)
    if credentials := [*flags["credential"], *filter(None, [_login(flags)])]:
        request["credential"] = credentials
    return request


def _variables(flags: Flags, survey: list[dict[str, Any]]) -> dict[str, Any]:
    texts, plain = read_variables(flags["extra_vars"], survey, as_json=bool(flags["template"]))
    vaults, secret = read_variables(flags["secret_vars"], survey, as_json=True)
    if flags["template"] and (texts or vaults):
        raise click.UsageError("A template takes answers, which cannot come from a vault file.")
    files = list(flags["vars_files"]) if flags["project"] else []
    if not flags["project"]:
        texts[:0] = map(read_file, flags["vars_files"])
    fields = {
        "vars_files": files,
        "vars_text": texts + vaults,
        "extra_vars": plain,
        "secret_vars": secret,
    }
    return {name: value for name, value in fields.items() if value}


def _what_runs(target: str | None, flags: Flags) -> dict[str, Any]:
    is_adhoc = flags["module"] or flags["args"] is not None
    if flags["template"]:
        if target or is_adhoc:
            raise click.UsageError("A template says what runs. Narrow its hosts with --limit.")
        return {"template": flags["template"]}
    if target is None:
        raise click.UsageError("Give a playbook, a host pattern with -m or -a, or --template.")
    if is_adhoc:
        return {"hosts": target, "module": flags["module"] or "command", "args": flags["args"]}
    if flags["project"]:
        return {"playbook": target}
    if not os.path.exists(target):
        raise click.UsageError(
            f"There is no file {target} here. For a playbook on the server add --project, "
            "and for a host pattern add -m or -a."
        )
    return {"plays": read_file(target), "name": os.path.basename(target)}


def _inventory(given: tuple[str, ...], template: str | None) -> dict[str, Any]:
    if not given:
        return {}
    if len(given) > 1:
        raise click.UsageError(
            "Give one inventory with -i. For several files in a project, use --inventory-path."
        )
    (source,) = given
    if template:
        return {"inventory": source}  # One of its choices, even if a file here has that name.
    if "," in source and not os.path.exists(source):
        hosts = "".join(f"{host.strip()}\n" for host in source.split(",") if host.strip())
        return {"inventory_text": hosts}
    if os.path.isfile(source) or os.sep in source:
        for name in ("group_vars", "host_vars"):
            if os.path.isdir(beside := os.path.join(os.path.dirname(source), name)):
                raise click.UsageError(
                    f"Only {source} would be sent, without the variables in {beside}. "
                    f"Use --inventory-path with a project, or send the file alone: "
                    f"-i <(cat {source})."
                )
        return {"inventory_text": read_file(source)}
    return {"inventory": source}


def _login(flags: Flags) -> dict[str, Any]:
    login = {"username": flags["user"], "become_method": flags["become_method"]}
    if flags["private_key"]:
        login["ssh_key"] = read_file(flags["private_key"])
        if os.path.isfile(certificate := f"{flags['private_key']}-cert.pub"):
            login["ssh_certificate"] = read_file(certificate)
    for field, flag, question in (
        ("password", "ask_pass", "SSH password, or the key's passphrase"),
        ("become_password", "ask_become_pass", "BECOME password"),
    ):
        if flags[flag]:
            login[field] = _ask(question)
    passwords = [read_file(path).strip() for path in flags["vault_password_file"]]
    if any(password.startswith("#!") for password in passwords):
        raise click.UsageError("A vault password script is not run. Use <(the-script) instead.")
    if flags["ask_vault_pass"]:
        passwords.append(_ask("Vault password"))
    login["vault_passwords"] = {f"given{i}": each for i, each in enumerate(passwords, 1)}
    return {name: value for name, value in login.items() if value}


def _ask(question: str) -> str:
    return str(click.prompt(question, hide_input=True, err=True))
