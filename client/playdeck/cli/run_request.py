"""Turning the flags of `playdeck run` into a run request."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import click

from playdeck.cli.following import printable
from playdeck.cli.tree.local_tree import LocalTree
from playdeck.cli.tree.sending import upload_of
from playdeck.cli.variables import read_file, read_variables
from playdeck.client import Client
from playdeck.connection import Upload

Flags = dict[str, Any]

_AS_THEY_ARE = (
    *("project", "ref", "limit", "tags", "skip_tags", "check", "diff", "become", "become_user"),
    *("forks", "verbosity", "start_at_task", "async", "timeout", "exclusive", "strategy"),
    *("queue", "name", "literal_args", "inventory_paths", "force_handlers", "flush_cache"),
    *("not_before", "keep_files", "connection", "connect_timeout", "pause_after"),
    *("ssh_common_args", "ssh_extra_args", "scp_extra_args", "sftp_extra_args"),
)


@contextmanager
def request_body(
    server: Client, target: str | None, flags: Flags
) -> Iterator[dict[str, Any] | Upload]:
    """Send it inside the block."""
    if flags["tree"] is None:
        yield _request(server, target, flags, None)
        return
    if flags["template"] or flags["ref"]:
        raise click.UsageError("--template and --ref run the server's files, and --tree yours.")
    query = f"?project={quote(name, safe='')}" if (name := flags["project"]) else ""
    limits = server.call(f"/tree-limits{query}")
    tree = LocalTree(flags["tree"], limits["directory"])
    with upload_of(tree, _request(server, target, flags, tree), limits) as upload:
        yield upload


def _request(
    server: Client, target: str | None, flags: Flags, tree: LocalTree | None
) -> dict[str, Any]:
    request = _what_runs(target, flags, tree)
    for name in _AS_THEY_ARE:
        # An empty `--limit "$UNSET"` is sent and refused. Dropped, it would mean every host.
        if (value := flags[name]) or value == "":
            request[name] = list(value) if isinstance(value, tuple) else value
    if tree:
        request |= _inventories_in(tree, [*flags["inventory"], *flags["inventory_paths"]])
    else:
        request |= _inventory(flags["inventory"], flags["template"])
    if flags["poll"] is not None:
        request["poll"] = flags["poll"]
    survey = []
    if flags["template"] and flags["extra_vars"]:
        survey = server.call(f"/templates/{quote(flags['template'], safe='')}/survey")["survey"]
    request |= _variables(flags, survey, tree)
    if tree or "plays" in request:
        # Late, since YAML takes longer to import than the rest of the client.
        from playdeck.cli import unsent_files

        if tree:
            unsent_files.warn_of_gaps(tree, request)
            unsent_files.warn_of_namesakes(server, tree, flags["inventory"])
        else:
            unsent_files.warn_of_lone_playbook(str(target))
    if credentials := [*flags["credential"], *filter(None, [_login(flags)])]:
        request["credential"] = credentials
    return request


def _variables(
    flags: Flags, survey: list[dict[str, Any]], tree: LocalTree | None
) -> dict[str, Any]:
    if tree:
        files, texts, plain = _variables_in(tree, flags)
    else:
        texts, plain = read_variables(flags["extra_vars"], survey, as_json=bool(flags["template"]))
        files = list(flags["vars_files"]) if flags["project"] else []
    vaults, secret = read_variables(flags["secret_vars"], survey, as_json=True)
    if flags["template"] and (texts or vaults):
        raise click.UsageError("A template takes answers, which cannot come from a vault file.")
    if not (flags["project"] or tree):
        texts[:0] = map(read_file, flags["vars_files"])
    fields = {
        "vars_files": files,
        "vars_text": texts + vaults,
        "extra_vars": plain,
        "secret_vars": secret,
    }
    return {name: value for name, value in fields.items() if value}


def _variables_in(tree: LocalTree, flags: Flags) -> tuple[list[str], list[str], dict[str, Any]]:
    """The server reads the tree's files first, so one that comes after another option is text."""
    options, files = [*(f"@{each}" for each in flags["vars_files"]), *flags["extra_vars"]], []
    while options and options[0].startswith("@") and (found := tree.find(options[0][1:])):
        files.append(found)
        del options[0]

    def whole_file(path: str) -> str:
        inside = tree.find(path)
        return read_file(tree.working / inside if inside else path)

    return files, *read_variables(options, [], as_json=False, whole_file=whole_file)


def _what_runs(target: str | None, flags: Flags, tree: LocalTree | None) -> dict[str, Any]:
    is_adhoc = flags["module"] or flags["args"] is not None
    if flags["template"]:
        if target or is_adhoc:
            raise click.UsageError("A template says what runs. Narrow its hosts with --limit.")
        return {"template": flags["template"]}
    if target is None:
        raise click.UsageError("Give a playbook, a host pattern with -m or -a, or --template.")
    if is_adhoc:
        return {"hosts": target, "module": flags["module"] or "command", "args": flags["args"]}
    if tree:
        return {"playbook": tree.playbook(target)}
    if flags["project"]:
        return {"playbook": target}
    if not os.path.exists(target):
        raise click.UsageError(
            f"There is no file {target} here. For a playbook on the server add --project, "
            "and for a host pattern add -m or -a."
        )
    return {"plays": read_file(target), "name": os.path.basename(target)}


def _inventories_in(tree: LocalTree, given: list[str]) -> dict[str, Any]:
    found = {each: tree.find(each) for each in given}
    others = [each for each, path in found.items() if path is None]
    if len(others) > 1:
        raise click.UsageError(f"Only one inventory may be outside the tree: {', '.join(others)}.")
    paths = [path for path in found.values() if path]
    return _inventory(others, None) | ({"inventory_paths": paths} if paths else {})


def _inventory(given: Sequence[str], template: str | None) -> dict[str, Any]:
    if not given:
        return {}
    if len(given) > 1:
        raise click.UsageError(
            "Give one inventory with -i. For several, use --tree, or a project's --inventory-path."
        )
    (source,) = given
    if template:
        return {"inventory": source}  # One of its choices, even if a file here has that name.
    if "," in source and not os.path.exists(source):
        hosts = "".join(f"{host.strip()}\n" for host in source.split(",") if host.strip())
        return {"inventory_text": hosts}
    if os.path.isdir(source):
        way_out = "To send a folder, give --tree one that holds it and the playbook."
        if os.sep in source or source == ".":
            raise click.UsageError(f"{source} is a folder. {way_out}")
        note = f"warning: {source} means the saved inventory, and not the folder here. {way_out}"
        click.echo(printable(note), err=True)
    elif os.path.isfile(source) or os.sep in source:
        for name in ("group_vars", "host_vars"):
            if os.path.isdir(beside := os.path.join(os.path.dirname(source), name)):
                raise click.UsageError(
                    f"Only {source} would be sent, without the variables in {beside}. "
                    f"Use --tree, or --inventory-path with a project, or send the file alone: "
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
            login[field] = ask(question)
    login["vault_passwords"] = _read_vault_passwords(
        flags["vault_id"], flags["vault_password_file"], flags["ask_vault_pass"]
    )
    return {name: value for name, value in login.items() if value}


def _read_vault_passwords(
    vault_ids: Iterable[str], files: Iterable[str], asks: bool
) -> dict[str, str]:
    """By vault id. One that has none, or has another's, is given one."""
    sources = [each.partition("@")[::2] if "@" in each else ("", each) for each in vault_ids]
    sources += [("", os.path.join(".", os.path.expanduser(each))) for each in files]
    sources += [("", "prompt")] if asks else []
    passwords: dict[str, str] = {}
    for number, (label, source) in enumerate(sources, 1):
        if not (password := _password(label, source).strip()):
            raise click.UsageError(f"The vault password from {source} is empty.")
        passwords[label if label and label not in passwords else f"given{number}"] = password
    return passwords


def ask(question: str) -> str:
    return str(click.prompt(question, hide_input=True, err=True))


def _password(label: str, source: str) -> str:
    if source in ("prompt", "prompt_ask_vault_pass"):
        return ask(f"Vault password ({label})" if label else "Vault password")
    text, path = read_file(source), os.path.abspath(os.path.expanduser(source))
    if not text.startswith("#!"):
        return text
    # As in Ansible, a script whose name ends in -client is told which password is wanted.
    is_client = os.path.splitext(path)[0].endswith("-client")
    command = [path, "--vault-id", label or "default"] if is_client else [path]
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, errors="replace")
    except OSError as error:
        raise click.UsageError(f"The script {source} cannot be run: {error.strerror}.") from None
    if done.returncode:
        raise click.UsageError(f"The script {source} failed with exit code {done.returncode}.")
    return done.stdout
