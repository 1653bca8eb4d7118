"""Keeping two things between runs that Ansible would work out afresh in each one.

Both depend only on files that ship with Ansible or a collection. A cache that cannot be read or
written is ignored.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import ansible.release
from ansible import constants
from ansible.plugins import loader

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around

_ANSIBLE = Path(ansible.release.__file__).parent


def install(root: Path) -> None:
    installed_at = os.stat(ansible.release.__file__).st_mtime_ns
    this_ansible = _digest(f"{_ANSIBLE} {installed_at}".encode())
    folder = root / f"ansible-{ansible.release.__version__}-{this_ansible}"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        _keep_routing_tables(folder)
        _keep_module_payloads(folder)


def _keep_routing_tables(folder: Path) -> None:
    """A collection's `meta/runtime.yml`. Ansible's own has ten thousand lines."""

    @around(Change.ROUTING_CACHE)
    def parse(original: Any, *arguments: Any, **keywords: Any) -> Any:
        if not (arguments and isinstance(text := arguments[0], bytes | str)):
            return original(*arguments, **keywords)
        path = folder / f"routing-{_digest(text.encode() if isinstance(text, str) else text)}.json"
        with suppress(OSError, ValueError):
            return json.loads(path.read_bytes())
        table = original(*arguments, **keywords)
        with suppress(TypeError):  # It holds something that JSON cannot.
            _store(path, json.dumps(table).encode())
        return table


def _keep_module_payloads(folder: Path) -> None:
    """A built-in module's code, zipped with what it imports. A task's arguments are not in it."""

    @around(Change.PAYLOAD_CACHE)
    def build(original: Any, *arguments: Any, **keywords: Any) -> Any:
        if "module_name" not in keywords or _has_other_module_utils():
            return original(*arguments, **keywords)
        own = Path(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache")
        entries = f"ansible.modules.{keywords['module_name'].rpartition('.')[2]}-*"
        kept = {path.name for path in folder.glob(entries)}
        with suppress(OSError):
            own.mkdir(exist_ok=True)
            for name in kept:
                (own / name).symlink_to(folder / name)
        built = original(*arguments, **keywords)
        for path in own.glob(entries):
            # Ansible's lock files and unfinished entries lie beside the finished ones.
            if path.name not in kept and not path.name.endswith((".lock", "-part")):
                with suppress(OSError):
                    _store(folder / path.name, path.read_bytes())
        return built


def _has_other_module_utils() -> bool:
    """A project's or a role's own could stand in for Ansible's inside a payload."""
    try:
        folders = map(Path, loader.module_utils_loader._get_paths(subdirs=False))
    except (AttributeError, TypeError):  # This Ansible does not say, so the cache gives way.
        return True
    return any(each.is_dir() and not each.is_relative_to(_ANSIBLE) for each in folders)


def _store(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{os.getpid()}.new")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
