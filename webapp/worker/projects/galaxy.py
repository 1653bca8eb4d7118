"""Installing a project's roles and collections."""

import hashlib
import io
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from webapp.rundir.job import Source
from webapp.worker import ansible_config
from webapp.worker.ansible_config import config_file
from webapp.worker.projects.installations import GALAXY, provide
from webapp.worker.projects.programs import Programs, ProjectTrouble
from webapp.worker.projects.requirements import (
    ProjectFiles,
    Requirement,
    galaxy_files,
    galaxy_key,
    named_in,
)
from webapp.worker.projects.runtime import Runtime
from webapp.worker.projects.search_paths import COLLECTIONS

_COLLECTION = re.compile(r"\w+\.\w+")
_SAFE_OPTIONS = re.compile(
    r"server\w*|ignore_certs|disable_gpg_verify|required_valid_\w+|ignore_signature_\w+"
)
# ansible-galaxy gives git a requirement's source and version as they are, options and all.
_GIT = """#!/bin/sh
for argument; do
    case $argument in
        -- | -c | --depth=1 | --prefix=* | --output={folder}/*) ;;
        -*) echo "A requirement cannot give git the option $argument" >&2; exit 1 ;;
    esac
    case "$last $argument" in
        "-c http.sslVerify=false" | "-c advice.detachedHead=false") ;;
        "-c "*) echo "A requirement cannot give git the option -c" >&2; exit 1 ;;
    esac
    last=$argument
done
exec {git} "$@"
"""


def install(
    source: Source,
    project: ProjectFiles,
    wanted: list[Requirement],
    programs: Programs,
    runtime: Runtime,
    is_for_node: bool,
) -> Path | None:
    """Return a folder with `roles` and `collections`, or None if the project needs none.

    ansible-galaxy leaves out a collection that the server has. The folder gets that too, if it is
    for a node or a project's runtime, which cannot see the server's own.
    """
    if not (files := galaxy_files(project)):
        return None
    settings = _galaxy_settings(project.folder)
    whole = is_for_node or bool(runtime.folder)
    more = [str(whole), source.generation if is_for_node else ""]
    more += [each.commit for each in wanted if each.commit]
    keyring, is_servers = _file_setting("gpg_keyring", project.folder, programs.env)
    signers = _signers(keyring, project, is_servers)
    key = galaxy_key(project, files, settings, runtime.ansible_version, signers, *more)

    def install_into(target: Path) -> None:
        env = _environment(target, settings, programs)
        own = [target / "collections", project.folder / "collections"]
        servers = COLLECTIONS.in_effect(programs.env, config_file(programs.env))
        if whole:
            places = [own[1], *servers, *map(Path, sys.path)]
            _copy_collections(named_in(project, files), places, own[0])
            env["ANSIBLE_COLLECTIONS_SCAN_SYS_PATH"] = "0"
        # It installs into the first, and leaves out what it finds in any.
        env[COLLECTIONS.variable] = os.pathsep.join(map(str, own if whole else own + servers))
        if keyring:
            env |= {"ANSIBLE_GALAXY_GPG_KEYRING": keyring, "GNUPGHOME": env["ANSIBLE_HOME"]}
        token = _file_setting("token_path", project.folder, programs.env)[0]
        token = token or os.path.expanduser("~/.ansible/galaxy_token")
        # A project chooses the server to send it to, so in the sandbox it must be its own.
        if os.path.isfile(token) and (programs.sandbox is None or project.has(Path(token))):
            env["ANSIBLE_GALAXY_TOKEN_PATH"] = token
        readable = (str(project.root), str(runtime.folder or ""), keyring if is_servers else "")
        sandbox = programs.confined(readable, [target])
        for name in files:
            programs.say(f"Installing {name} with ansible-galaxy", built=True)
            file = _at_their_commits(name, wanted, programs.folder)
            command = [runtime.python, "-P", "-m", "ansible.cli.galaxy", "install", "-r", file]
            if not (done := programs.run([*sandbox, *command], project.folder, env, show=True)).ok:
                raise ProjectTrouble(f"ansible-galaxy could not install {name}. {done.last_words}")

    # Even one with a fixed version may depend on others that have none.
    found, is_new = provide(source, GALAXY, key, programs, install_into, is_loose=True)
    if found and not is_new:
        programs.say(f"Using the cached roles and collections of {', '.join(files)}")
    return found


def _at_their_commits(name: str, wanted: list[Requirement], folder: Path) -> str:
    """The file to install: the project's own, unless it follows a branch."""
    own = [each for each in wanted if each.file == name]
    if not any(each.commit for each in own):
        return name
    roles = [each.as_asked() for each in own if each.is_role]
    collections = [each.as_asked() for each in own if not each.is_role]
    (file := folder / "requirements.yml").write_text(
        json.dumps({"roles": roles, "collections": collections})
    )
    return str(file)


def _copy_collections(names: Iterable[str], places: list[Path], target: Path) -> None:
    """With those that they depend on, so that a server with no way to Galaxy needs none.

    The first place is the project's own, which goes along as it is.
    """
    for name in filter(_COLLECTION.fullmatch, names):
        path = Path("ansible_collections", *name.split("."))
        place = next((each for each in places if os.path.isdir(each / path)), None)
        if place is None or place == places[0] or (target / path).exists():
            continue
        shutil.copytree(place / path, target / path, ignore_dangling_symlinks=True)
        with suppress(OSError, ValueError, KeyError):
            manifest = json.loads((place / path / "MANIFEST.json").read_bytes())
            _copy_collections(manifest["collection_info"]["dependencies"] or [], places, target)


def _galaxy_settings(project: Path) -> str:
    """Only the servers of the project's ansible.cfg: its other settings could load its code."""
    own = project / ansible_config.NAME
    settings = ansible_config.read(own if os.path.isfile(own) else config_file(dict(os.environ)))
    settings[settings.default_section].clear()
    for section in settings.sections():
        if section == "galaxy":
            for option in settings.options(section):
                if not _SAFE_OPTIONS.fullmatch(option):
                    settings.remove_option(section, option)
        elif not section.startswith("galaxy_server."):
            settings.remove_section(section)
    settings.write(text := io.StringIO())
    return text.getvalue()


def _file_setting(option: str, project: Path, env: dict[str, str]) -> tuple[str, bool]:
    """The full path that one of Galaxy's settings names, and whether it is the server's setting."""
    if of_server := env.get(f"ANSIBLE_GALAXY_{option.upper()}"):
        return os.path.expanduser(of_server), True
    own = project / ansible_config.NAME
    file = own if os.path.isfile(own) else config_file(dict(os.environ))
    named = ansible_config.read(file).get("galaxy", option, fallback="").strip("\"'")
    return str(file.parent / os.path.expanduser(named)) if file and named else "", file != own


def _signers(keyring: str, project: ProjectFiles, is_servers: bool) -> str:
    """What was installed under other keys has not been checked against these."""
    if not os.path.isfile(keyring):
        return "missing" if keyring else "none"
    if not (is_servers or project.has(Path(keyring))):
        return f"{keyring} {os.stat(keyring).st_mtime_ns}"
    with open(keyring, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _environment(target: Path, settings: str, programs: Programs) -> dict[str, str]:
    folder, env = programs.folder / "galaxy", programs.env
    folder.mkdir(mode=0o700)
    (folder / ansible_config.NAME).write_text(settings, errors="surrogateescape")
    if git := shutil.which("git"):
        (folder / "git").write_text(_GIT.format(folder=folder, git=shlex.quote(git)))
        (folder / "git").chmod(0o700)
    return env | {
        "PATH": os.pathsep.join([str(folder), env.get("PATH", os.defpath)]),
        "PYTHONUNBUFFERED": "1",
        "PYTHONWARNINGS": "ignore",
        "ANSIBLE_CONFIG": str(folder / ansible_config.NAME),
        "ANSIBLE_HOME": str(folder),
        "ANSIBLE_LOCAL_TEMP": str(folder),
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_ROLES_PATH": str(target / "roles"),
    }
