"""Getting vault passwords on this machine, from where Ansible's flags say that they are."""

import os
import subprocess
from collections.abc import Iterable

import click

from playdeck.cli.variables import read_file


def read_vault_passwords(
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
