"""Keeping two things between runs that Ansible would work out afresh in each one.

Both depend only on files that ship with Ansible or a collection. A cache that cannot be read or
written is ignored. A sandboxed run only reads it, and lists what it lacked for `cache_filling`.
"""

import hashlib
import json
import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import ansible.release
from ansible import constants
from ansible.plugins import loader

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around

_ANSIBLE = Path(ansible.release.__file__).parent

Store = Callable[[Path, bytes], None]


def install(root: Path, uncached: Path | None = None) -> None:
    """With `uncached`, nothing is stored, and that file gets the names of what would have been."""
    installed_at = os.stat(ansible.release.__file__).st_mtime_ns
    this_ansible = _digest(f"{_ANSIBLE} {installed_at}".encode())
    folder = root / f"ansible-{ansible.release.__version__}-{this_ansible}"
    store = partial(_note_lack, uncached) if uncached else _store
    _keep_routing_tables(folder, store)
    _keep_module_payloads(folder, store)


def _keep_routing_tables(folder: Path, store: Store) -> None:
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
            store(path, json.dumps(table).encode())
        return table


def _keep_module_payloads(folder: Path, store: Store) -> None:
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
                    store(folder / path.name, path.read_bytes())
        return built


def _has_other_module_utils() -> bool:
    """A project's or a role's own could stand in for Ansible's inside a payload."""
    try:
        folders = map(Path, loader.module_utils_loader._get_paths(subdirs=False))
    except (AttributeError, TypeError):  # This Ansible does not say, so the cache gives way.
        return True
    return any(each.is_dir() and not each.is_relative_to(_ANSIBLE) for each in folders)


def _note_lack(uncached: Path, path: Path, _content: bytes) -> None:
    # Of the routing tables, only Ansible's own can be made without the project.
    if path.name.startswith("ansible.modules.") or not path.parent.exists():
        with suppress(OSError), uncached.open("a") as names:
            print(path.name, file=names)


def _store(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}.new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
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
