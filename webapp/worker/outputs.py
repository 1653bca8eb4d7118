"""Making a run's outputs of the totals of `set_stats`: masked, and each whole or not at all."""

import json
from dataclasses import dataclass, field
from typing import Any

from webapp.common.masker import Masker
from webapp.common.masking import MASK
from webapp.rundir.events import Event

_MOST_BYTES = 1 << 20
_DEEPEST = 50
_MOST_NAMED = 100
_LONGEST_NAME = 200


@dataclass
class Outputs:
    of_run: dict[str, Any] = field(default_factory=dict)
    of_hosts: dict[str, dict[str, Any]] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    unmasked: dict[str, Any] = field(default_factory=dict)
    """The true values of those of the run that masking has changed."""

    def as_fields(self) -> Event:
        return {
            "outputs": self.of_run,
            "host_outputs": self.of_hosts,
            "outputs_left_out": self.left_out[:_MOST_NAMED],
        }

    def warning(self) -> str:
        more = len(self.left_out) - _MOST_NAMED
        names = ", ".join(self.left_out[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
        return (
            f"[playdeck: outputs left out: {names}. A run keeps {_MOST_BYTES >> 20} MB of them, "
            f"nested up to {_DEEPEST} deep. Write larger data to a file in playdeck_files.]\n"
        )


def outputs_from(totals: list[dict[str, Any]], masker: Masker) -> Outputs:
    """Where not all fit, the run's own come before the hosts', and small ones before large."""
    outputs, room = Outputs(), _MOST_BYTES
    for total in sorted(totals, key=lambda each: (each["host"] is not None, _size(each))):
        host, name, value = total["host"], total["name"], total["value"]
        if _is_deeper(value, _DEEPEST) or _size([host, name, value]) > room:
            outputs.left_out.append(f"{name} of {host}" if host else name[:_LONGEST_NAME])
            continue
        shown = MASK if total["no_log"] else masker.value(value, holds_variables=True)
        room -= max(_size([host, name, value]), _size([host, name, shown]))
        if host:
            outputs.of_hosts.setdefault(host, {})[name] = shown
        else:
            outputs.of_run[name] = shown
            if shown != value:
                outputs.unmasked[name] = value
    outputs.of_run = dict(sorted(outputs.of_run.items()))
    outputs.of_hosts = {
        host: dict(sorted(outputs.of_hosts[host].items())) for host in sorted(outputs.of_hosts)
    }
    return outputs


def _size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(each, levels - 1) for each in inner)
