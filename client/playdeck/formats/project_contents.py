"""Finding a project's playbooks and inventories, and telling them apart."""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import yaml

from playdeck.formats.project_files import is_inside
from playdeck.formats.text import decode, tidy
from playdeck.formats.vaulted import is_vaulted
from playdeck.formats.yaml_text import QUICK_LOADER

_NOT_SEARCHED = {
    *("roles", "collections", "ansible_collections", "group_vars", "host_vars"),
    *("node_modules", "site-packages", "molecule"),
}
_LOOK_AT_BYTES = 64 << 10
_YAML = (".yml", ".yaml")
_FIRST_CONTENT = re.compile(r"^ *(?!#|%|---\s*(#.*)?$)(?:--- +)?(\S)", re.MULTILINE)
_PLAY = re.compile(
    r"""(?:^ {0,4}(?:- +)?|[{,]\s*)["']?(?:hosts|(?:ansible\.builtin\.)?import_playbook)["']?:""",
    re.MULTILINE,
)
_IN_A_PLAY = {"hosts", "import_playbook", "ansible.builtin.import_playbook"}
_IN_A_GROUP = {"hosts", "children", "vars"}
_MAY_BE_GROUPS = re.compile(r"""\b(hosts|children|vars|plugin)["']?:""")
_NAMED_LIKE_INVENTORY = re.compile(r"(^|/)(\w+[_-])?(inventory|inventories|hosts)([./_-]|$)")
_SECTION = re.compile(r"\[[^\]\s:]+(:vars|:children)?\]\s*(#.*)?")
_HOST_LINE = re.compile(r"""[\w.:\[\]-]+(\s+\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*+)*+\s*(#.*)?""")
_PYTHON_REQUIREMENTS = re.compile(r"[\w.-]*requirements[\w.-]*\.txt|requirements/[\w.-]+\.txt")
_ASIDE = re.compile(
    r"(^|/)(tests?|test-infra|examples?|contrib|docs|scripts|ci|vendor|extra_playbooks)/"
)


@dataclass
class Contents:
    """Paths start at the folder in which Ansible runs."""

    playbooks: list[str] = field(default_factory=list)
    inventories: list[str] = field(default_factory=list)
    python_requirements: list[str] = field(default_factory=list)
    configured_folders: list[str] = field(default_factory=list)
    """Those with an ansible.cfg."""
    commit: str | None = None
    branch: str | None = None
    listings: dict[str, list[str]] = field(default_factory=dict)
    """The names in each folder that was searched."""

    def working_folders(self) -> list[str]:
        """Where Ansible is probably run, best first. "." is the top."""
        playbooks = self.playbooks_in(".")
        folders = [
            f
            for f in self.configured_folders
            if not _ASIDE.search(f"{f}/") and self.playbooks_in(f)
        ]
        if folders or not playbooks:
            return ["."] if "." in folders else sorted(folders, key=_depth)
        shared = os.path.commonpath([os.path.dirname(each) for each in playbooks])
        return [re.sub(r"(^|/)(playbooks|plays)(/.*)?$", "", shared) or "."]

    def playbooks_in(self, folder: str) -> list[str]:
        """Without tests and examples. The likeliest to be run comes first."""
        own = (
            each for each in self.playbooks if _is_below(folder, each) and not _ASIDE.search(each)
        )
        return sorted(own, key=lambda path: (_depth(path), Path(path).stem not in ("site", "main")))

    def inventories_for(self, folder: str) -> list[str]:
        """Those in this folder, or else all. A folder that is an inventory stands for its files."""
        usable = [each for each in self.inventories if not _ASIDE.search(each)]
        whole = [each for each in usable if not any(each.startswith(f"{o}/") for o in usable)]
        return [each for each in whole if _is_below(folder, each)] or whole

    def lacks(self, path: str) -> bool:
        """Only if that is certain. A link, or a folder that was not searched, may hold anything."""
        folder = Path()
        for name in Path(path).parts:
            if name == ".." or str(folder) not in self.listings:
                return False
            if name not in self.listings[str(folder)]:
                return True
            folder /= name
        return False


def find_contents(folder: Path) -> Contents:
    found = Contents()
    for parent, subfolders, files in os.walk(folder):
        here = Path(parent).relative_to(folder)
        if names := [*subfolders, *files]:  # An empty folder may be a submodule.
            found.listings[str(here)] = names
        has_variables = not {"group_vars", "host_vars"}.isdisjoint(subfolders)
        subfolders[:] = [n for n in subfolders if n not in _NOT_SEARCHED and n[0] != "."]
        playbooks, inventories = len(found.playbooks), len(found.inventories)
        for path in (str(here / name) for name in files if name[0] != "."):
            if path.isprintable():
                _classify(folder, path, found)
        holds_only_hosts = playbooks == len(found.playbooks) and inventories < len(
            found.inventories
        )
        is_one_inventory = (
            has_variables or here.name == "inventory" or "inventor" in here.parent.name
        )
        if here.name and holds_only_hosts and is_one_inventory:
            found.inventories.append(str(here))
    for paths in (found.playbooks, found.inventories, found.configured_folders):
        paths.sort()
    found.python_requirements.sort(key=lambda path: (len(path), path))
    return found


class FetchedContents:
    """What the newest fetch of a git project's own ref found. It is kept in the project's cache."""

    def __init__(self, cache: Path, git_url: str, ref: str | None, directory: str) -> None:
        place = hashlib.sha256(json.dumps([git_url, ref, directory]).encode()).hexdigest()[:24]
        self._path = cache / f"contents-{place}.json"

    def read(self) -> Contents | None:
        with suppress(OSError, ValueError, TypeError):
            return Contents(**json.loads(self._path.read_bytes()))
        return None

    def write(self, contents: Contents) -> None:
        draft = self._path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(asdict(contents)))
        draft.replace(self._path)


def _depth(path: str) -> int:
    return path.count("/")


def _is_below(folder: str, path: str) -> bool:
    return folder == "." or path.startswith(f"{folder}/")


def _classify(folder: Path, path: str, found: Contents) -> None:
    name, extension = os.path.basename(path), os.path.splitext(path)[1]
    if name == "ansible.cfg":
        found.configured_folders.append(os.path.dirname(path) or ".")
    elif _PYTHON_REQUIREMENTS.fullmatch(path):
        found.python_requirements.append(path)
    elif extension in (*_YAML, ".json", ".ini", ".py", ".sh", ""):
        text = _start_of(folder, path)
        if extension in _YAML and _is_playbook(text):
            found.playbooks.append(path)
        elif _is_inventory(folder, path, text):
            found.inventories.append(path)


def _start_of(folder: Path, path: str) -> str:
    if not is_inside(folder, path) or not os.path.isfile(folder / path):
        return ""
    with suppress(OSError), (folder / path).open("rb") as file:
        data = file.read(_LOOK_AT_BYTES)
        text = tidy(decode(data, errors="replace"))
        return text if len(data) < _LOOK_AT_BYTES else text.rpartition("\n")[0]
    return ""


def _is_playbook(text: str) -> bool:
    first = _FIRST_CONTENT.search(text)
    if not (first and first[2] in "-[" and _PLAY.search(text)):
        return False
    # One with a mistake in it is listed too. Running it says what is wrong.
    keys = _keys_by_depth(text)
    return keys is None or not _IN_A_PLAY.isdisjoint(keys[1])


def _is_inventory(folder: Path, path: str, text: str) -> bool:
    extension, is_named = os.path.splitext(path)[1], bool(_NAMED_LIKE_INVENTORY.search(path))
    if is_vaulted(text):
        return is_named
    if text.startswith("#!"):
        # Ansible would run it, so its name is not enough.
        return ("_meta" in text or "--list" in text) and os.access(folder / path, os.X_OK)
    if extension in (".ini", "") and _is_ini_inventory(text, is_named):
        return True
    first = _FIRST_CONTENT.search(text)
    if extension in (".ini", ".py", ".sh") or not first or first[2] in "-[":
        return False
    if not _MAY_BE_GROUPS.search(text):
        return False
    if (keys := _keys_by_depth(text)) is None:
        return is_named
    return "plugin" in keys[0] or set() < keys[1] <= _IN_A_GROUP


def _is_ini_inventory(text: str, is_named: bool) -> bool:
    has_hosts, kind = False, None
    for line in (line.strip() for line in text.split("\n")):
        if section := _SECTION.fullmatch(line):
            is_named, kind = True, section[1]
        elif line and line[0] not in "#;" and kind != ":vars":
            if not _HOST_LINE.fullmatch(line) or line.split()[0].endswith(":"):
                return False
            has_hosts, is_named = True, is_named or " ansible_" in line
    return is_named and (has_hosts or kind == ":vars")


def _keys_by_depth(text: str) -> tuple[set[str], set[str]] | None:
    """The keys of a YAML document's top, and of the mappings directly in it."""
    keys: tuple[set[str], set[str]] = set(), set()
    expects_key: list[bool | None] = []  # For each open collection. None is a list.
    try:
        # Events rather than a document, which aliases or deep nesting could make costly.
        for event in yaml.parse(text, QUICK_LOADER):
            if isinstance(event, yaml.NodeEvent) and expects_key and expects_key[-1] is not None:
                if expects_key[-1] and len(expects_key) <= len(keys):
                    keys[len(expects_key) - 1].add(getattr(event, "value", ""))
                expects_key[-1] = not expects_key[-1]
            if isinstance(event, yaml.CollectionStartEvent):
                expects_key.append(isinstance(event, yaml.MappingStartEvent) or None)
            elif isinstance(event, yaml.CollectionEndEvent):
                expects_key.pop()
    except yaml.YAMLError:
        return None
    return keys
