"""An inventory file's text: which format it is in, and what can be seen to be wrong with it."""

import math
import re
from collections.abc import Iterator

import yaml

from webapp.core.problems import Invalid
from webapp.core.reading.documents import compose_yaml
from webapp.core.reading.parse_cache import remembered
from webapp.core.reading.typed_values import ini_warnings, yaml_warnings
from webapp.core.settings import settings

_SECTIONS = ("hosts", "children", "vars")
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_FIELD = "inventory_text"
_FIRST_CONTENT = re.compile(r"^[ \t]*[^\s#;].*", re.MULTILINE)
_YAML_START = re.compile(r"""\s*(---|%YAML|\{|- |\[\s*["{]|\[\s*$|[^=\[]*[^:]:(\s|$))""")
_RANGE = re.compile(r"\[(\d{0,20}|[a-zA-Z]):(\d{1,20}|[a-zA-Z])(?::(\d{1,20}))?\]")
_SECTION = re.compile(r"\[[^\]]*?(:vars|:children)?\]\s*(#.*)?")
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|(^|\s)[#;].*""")
_UNSEEN = re.compile("[\x00\xa0\u200b\u3000\ufeff]")
_PLUGIN = re.compile(r"""^(?:\{\s*)?["']?plugin["']?:[ \t]*["']?(\w[\w.]{0,99})""", re.MULTILINE)


def plugin_of(text: str) -> str | None:
    """The inventory plugin that this text configures, if any."""
    found = _PLUGIN.search(text)
    return found[1] if found else None


def is_yaml(text: str) -> bool:
    """JSON counts as YAML."""
    first = _FIRST_CONTENT.search(text)
    return bool(first and _YAML_START.match(first[0].partition(" #")[0]))


@remembered
def check_text(text: str) -> None:
    if not _FIRST_CONTENT.search(text):
        raise Invalid(_FIELD, "The inventory is empty.")
    if not is_yaml(text):
        check_host_count(_ini_hosts(text), _FIELD)
        return
    for number, line in enumerate(text.split("\n"), 1):
        _refuse_unseen(number, line.lstrip(" ")[:1])
    groups = compose_yaml(text, _FIELD)
    if not isinstance(groups, yaml.MappingNode):
        raise Invalid(_FIELD, "A YAML inventory is a mapping of groups, each with `hosts`.")
    check_host_count(_yaml_hosts(groups), _FIELD)


def typed_value_warnings(text: str) -> list[str]:
    return yaml_warnings(text) if is_yaml(text) else ini_warnings(text)


def check_host_count(names: set[str], field: str) -> None:
    """Count ranges such as `web[1:50]` without writing them out."""
    limit = settings().max_hosts
    if sum(math.prod(map(_range_size, _RANGE.findall(name))) for name in names) > limit:
        raise Invalid(field, f"The inventory has more than {limit} hosts (PLAYDECK_MAX_HOSTS).")


def _range_size(parts: tuple[str, str, str]) -> int:
    first, last = (ord(end) if end.isalpha() else int(end or 0) for end in parts[:2])
    return max(1, (last - first) // (int(parts[2] or 1) or 1) + 1)


def _ini_hosts(text: str) -> set[str]:
    names = set()
    kind = None
    for number, line in enumerate(text.split("\n"), 1):
        content = _QUOTED_OR_COMMENT.sub("", line).strip(" \t")
        if section := _SECTION.fullmatch(content):
            kind = section[1]
        elif content.strip() and kind is None:
            # Ansible would take the space, and the setting after it, as part of the host's name.
            _refuse_unseen(number, content.strip().partition("=")[0])
            name = content.split()[0]
            # Read as INI, its passwords would also go unnoticed and be stored in clear.
            if name.endswith(":") and not name.endswith("::"):
                message = f"Line {number} looks like YAML, but the file does not start as YAML."
                raise Invalid(_FIELD, f"{message} Remove what stands before the first group.")
            names.add(name)
    return names


def _refuse_unseen(number: int, text: str) -> None:
    if found := _UNSEEN.search(text):
        raise Invalid(
            _FIELD,
            f"Line {number} has an invisible character (U+{ord(found[0]):04X}), as text copied "
            "from a page often does. Remove it, or type a plain space.",
        )


def _yaml_hosts(groups: yaml.MappingNode) -> set[str]:
    names: set[str] = set()
    for _, group in groups.value:
        for key, value in group.value if isinstance(group, yaml.MappingNode) else []:
            if key.value == "hosts" and isinstance(value, yaml.MappingNode):
                names.update(str(host.value) for host, _ in value.value)
            elif key.value == "hosts" and isinstance(value, yaml.ScalarNode):
                names.add(value.value)
            elif key.value == "children" and isinstance(value, yaml.MappingNode):
                names |= _yaml_hosts(value)
    return names


def refuse_slips(text: str) -> None:
    top = compose_yaml(text, _FIELD) if is_yaml(text) else None
    if isinstance(top, yaml.MappingNode) and all(key.value != "plugin" for key, _ in top.value):
        _check_groups(top, text)


def _check_groups(groups: yaml.MappingNode, text: str) -> None:
    for name, group in _entries(groups):
        # One with an anchor may be there only to be used elsewhere.
        if group.tag == _NULL or text.startswith("&", group.start_mark.index):
            continue
        if not isinstance(group, yaml.MappingNode):
            raise _slip(name, f"the group {name.value} needs `hosts:`, with its hosts under that.")
        for key, section in _entries(group):
            if key.value not in _SECTIONS:
                raise _slip(
                    key,
                    f"the group {name.value} has `{key.value}`, where only `hosts`, `children` "
                    "and `vars` can be. Check its spelling, and how far it is indented.",
                )
            if isinstance(section, yaml.SequenceNode):
                raise _slip(key, f"`{key.value}` is a list. Write each as `name:`, with no `- `.")
            if isinstance(section, yaml.MappingNode):
                if key.value == "children":
                    _check_groups(section, text)
                else:
                    list(_entries(section))


def _entries(mapping: yaml.MappingNode) -> Iterator[tuple[yaml.Node, yaml.Node]]:
    """It refuses a name that comes twice, unless nothing is lost by that."""
    earlier: dict[str, yaml.Node] = {}
    for key, value in mapping.value:
        if key.tag == _MERGE or not isinstance(key, yaml.ScalarNode):
            continue
        if first := earlier.get(key.value):
            line = first.start_mark.line + 1
            raise _slip(
                key, f"`{key.value}` is on line {line} too, and Ansible would drop that one."
            )
        if value.tag != _NULL:
            earlier[key.value] = key
        yield key, value


def _slip(node: yaml.Node, cause: str) -> Invalid:
    return Invalid(_FIELD, f"Line {node.start_mark.line + 1}: {cause}")
