"""Prints the parts of the contract that only an import shows. It runs on any release's code, so it
uses nothing but the promised entry points. The argument is an empty folder."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import get_type_hints

import click
from prometheus_client.parser import text_string_to_metric_families

from webapp.app import create_app
from webapp.cli import main

_OF_A_PARAMETER = ("name", "param_type_name", "opts", "secondary_opts", "required", "envvar")


def commands(command, context, name="playdeck"):
    parameters = [
        {key: info.get(key) for key in (*_OF_A_PARAMETER, "nargs", "multiple", "is_flag")}
        | {"type": info["type"]["param_type"], "choices": info["type"].get("choices", [])}
        for info in (each.to_info_dict() for each in command.params)
    ]
    found = {name: parameters}
    for each in command.list_commands(context) if isinstance(command, click.Group) else []:
        found |= commands(command.get_command(context, each), context, f"{name} {each}")
    return found


def metrics(settings_class, folder):
    """With a node on the roster, so that its metrics show. Without an engine, no broker is used."""
    nodes = {"broker_url": "redis://broker.invalid", "node_secret": "x"}
    app = create_app(settings_class(instance=folder, **nodes))
    now = datetime.now(UTC).isoformat()
    node = {"id": "a", "name": "a", "status": "up", "version": "", "queues": ["far"], "runs": []}
    node |= {"slots": 1, "load": 0, "cores": 1, "seen_at": now}
    (folder / "nodes.json").write_text(json.dumps({"nodes": [node], "written_at": now}))
    token = (folder / "admin.token").read_text().strip()
    text = app.test_client().get("/metrics", headers={"Authorization": f"Bearer {token}"}).text
    return {
        sample.name: {"type": family.type, "labels": sorted(sample.labels)}
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


if __name__ == "__main__":
    settings_class = get_type_hints(create_app)["config"]
    settings = settings_class.model_json_schema()
    prefix = settings_class.model_config["env_prefix"]
    # Some defaults follow the machine, and no comparison reads them.
    settings["properties"] = {
        prefix + name.upper(): {key: each for key, each in schema.items() if key != "default"}
        for name, schema in settings["properties"].items()
    }
    settings["required"] = [prefix + name.upper() for name in settings.get("required", [])]
    parts = {
        "settings": settings,
        "commands": commands(main, click.Context(main)),
        "metrics": metrics(settings_class, Path(sys.argv[1])),
    }
    print(json.dumps(parts))
