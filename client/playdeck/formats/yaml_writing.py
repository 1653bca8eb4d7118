"""Writing YAML for Ansible, in which a value that JSON marks gets its tag."""

from typing import Any

import yaml

from playdeck.formats.vaulted import VAULT_KEY, is_marked


def _represent_mapping(dumper: Any, value: dict[str, Any]) -> Any:
    if not is_marked(value):
        return dumper.represent_dict(value)
    ((key, text),) = value.items()
    if key == VAULT_KEY:
        return dumper.represent_scalar("!vault", text, style="|")
    # With the tag, Ansible would read the text "007" as a number.
    may_be_template = "{" in text or text.startswith("#jinja2:")
    return (
        dumper.represent_scalar("!unsafe", text) if may_be_template else dumper.represent_str(text)
    )


QUICK_DUMPER: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_DUMPER: Any = type("Dumper", (QUICK_DUMPER,), {})
_DUMPER.add_representer(dict, _represent_mapping)


def dump_yaml(document: Any) -> str:
    return yaml.dump(document, Dumper=_DUMPER, allow_unicode=True, sort_keys=False, width=10**6)
