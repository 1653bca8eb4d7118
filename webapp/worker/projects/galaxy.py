"""Installing a project's requirements, once for each content.

An installation never changes. The link named by its key leads to the newest one, and a run holds
a shared lock on the one that it uses, which keeps that one from being cleared away.
"""

import fcntl
import importlib.metadata
import io
import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from pathlib import Path

from webapp.rundir.job import Source
from webapp.worker import ansible_config
from webapp.worker.ansible_config import config_file
from webapp.worker.projects.programs import Programs, ProjectTrouble
from webapp.worker.projects.requirements import content_key, requirement_files
from webapp.worker.projects.search_paths import COLLECTIONS

_KEEP_UNUSED_SECONDS = 30 * 24 * 60 * 60
_SAFE_OPTIONS = re.compile(r"server\w*|ignore_certs|disable_gpg_verify|required_valid_\w+")
# ansible-galaxy gives git a requirement's source and version as they are, options and all.
_GIT = """#!/bin/sh
for argument; do
    case $argument in
        -- | -c | --depth=1 | --prefix=* | --output={folder}/*) ;;
        -*) echo "A requirement cannot give git the option $argument" >&2; exit 1 ;;
    esac
    if [ "$last" = -c ] && [ "$argument" != http.sslVerify=false ]; then
        echo "A requirement cannot give git the option -c" >&2; exit 1
    fi
    last=$argument
done
exec {git} "$@"
"""


def install(source: Source, project: Path, programs: Programs) -> Path | None:
    """Return a folder with `roles` and `collections`, or None if the project needs none."""
    if not (files := requirement_files(project)):
        return None
    settings = _galaxy_settings(project)
    key = content_key(project, files, settings, importlib.metadata.version("ansible-core"))
    link = Path(source.cache, "galaxy", key)
    may_reuse = source.requirements != "reinstall"
    if not (found := _hold(link) if may_reuse else None):
        if source.offline:
            return None
        with programs.lock(link.parent.with_suffix(".lock")):
            if not (found := _hold(link) if may_reuse else None):
                _install_anew(link, files, project, settings, programs)
                found = _hold(link)
                _clear_unused(link.parent)
                return found
    programs.say(f"Using the cached roles and collections of {', '.join(files)}")
    return found


def _install_anew(
    link: Path, files: list[str], project: Path, settings: str, programs: Programs
) -> None:
    link.parent.mkdir(exist_ok=True)
    target = Path(tempfile.mkdtemp(prefix=f"{link.name}-", dir=link.parent))
    try:
        env = _environment(target, project, settings, programs)
        for name in files:
            programs.say(f"Installing {name} with ansible-galaxy")
            command = [sys.executable, "-P", "-m", "ansible.cli.galaxy", "install", "-r", name]
            if not (done := programs.run(command, project, env, show=True)).ok:
                cause = " ".join(done.output.strip().splitlines()[-6:])[-1000:]
                raise ProjectTrouble(f"ansible-galaxy could not install {name}. {cause}")
    except BaseException:
        shutil.rmtree(target, ignore_errors=True)
        raise
    draft = target.with_suffix(".link")
    draft.symlink_to(target.name)
    draft.replace(link)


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


def _environment(target: Path, project: Path, settings: str, programs: Programs) -> dict[str, str]:
    folder, env = programs.folder / "galaxy", programs.env
    folder.mkdir()
    (folder / ansible_config.NAME).write_text(settings, errors="surrogateescape")
    if git := shutil.which("git"):
        (folder / "git").write_text(_GIT.format(folder=folder, git=shlex.quote(git)))
        (folder / "git").chmod(0o700)
    # It installs into the first, and leaves out what the project or the server has already.
    collections = [target / "collections", project / "collections"]
    collections += COLLECTIONS.in_effect(env, config_file(env))
    return env | {
        "PATH": os.pathsep.join([str(folder), env.get("PATH", os.defpath)]),
        "PYTHONUNBUFFERED": "1",
        "PYTHONWARNINGS": "ignore",
        "ANSIBLE_CONFIG": str(folder / ansible_config.NAME),
        "ANSIBLE_HOME": str(folder),
        "ANSIBLE_LOCAL_TEMP": str(folder),
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_ROLES_PATH": str(target / "roles"),
        "ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(map(str, collections)),
    }


def _hold(link: Path) -> Path | None:
    """Keep the installation for as long as this process lives."""
    try:
        folder = link.resolve(strict=True)
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        os.utime(folder)  # This fails if it was cleared away meanwhile.
    except FileNotFoundError:
        return None
    return folder


def _clear_unused(cache: Path) -> None:
    links = [path for path in cache.iterdir() if path.is_symlink()]
    current = {os.readlink(link) for link in links}
    for folder in set(cache.iterdir()) - set(links):
        if folder.name in current and time.time() - folder.stat().st_mtime < _KEEP_UNUSED_SECONDS:
            continue
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder, ignore_errors=True)
        except BlockingIOError:
            continue
        finally:
            os.close(descriptor)
    for link in links:
        if not link.exists():
            link.unlink()
