"""The slips in a YAML inventory that Ansible only warns of, though they lose hosts or variables."""

from collections.abc import Iterator

import yaml

from webapp.core.problems import Invalid
from webapp.core.reading.documents import compose_yaml
from webapp.resources.inventories.text import is_yaml

_FIELD = "inventory_text"
_SECTIONS = ("hosts", "children", "vars")
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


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
