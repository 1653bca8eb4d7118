"""Run schemathesis against a server that holds all work. Set EXAMPLES for a longer search."""

import os
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.light_server import LightServer
from tests.support.machine import BIN, ROOT

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)

SEED_NAME = "seed"
PING = {"module": "ping", "hosts": "localhost"}
SEEDS = {
    "runs": PING,
    "credentials": {"password": "a-password"},
    "inventories": {"inventory": ["web1"]},
    "projects": {"git_url": "https://git.example.com/site.git"},
    "templates": {"run": PING},
    "schedules": {"template": SEED_NAME, "cron": "@yearly"},
    "notifications": {"url": "https://hooks.example.com/runs", "on": ["failed"]},
    "users": {"role": "viewer"},
}


def main(folder):
    assert [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]
    server = LightServer(folder, max_runs=0, max_queue=100_000)
    try:
        server.up()
        server.start(**PING).post("cancel")
        server.start(**PING)
        for kind in [*SEEDS][1:]:
            server.save(f"/{kind}/{SEED_NAME}", **SEEDS[kind])
        command = [
            *(BIN / "schemathesis", "run", f"{server.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {server.token}"),
            *("--checks", ",".join(CHECKS), "--phases", "fuzzing", "--seed", "1"),
            *("--max-examples", os.environ.get("EXAMPLES", "12")),
            *("--exclude-path-regex", "/stream$", "--suppress-health-check", "all", "--no-color"),
            *("--warnings", "off"),
        ]
        env = os.environ | {"SCHEMATHESIS_HOOKS": "tests.support.fuzzing_hooks", "PYTHONPATH": ROOT}
        failed = subprocess.run(command, cwd=folder, env=env).returncode
        assert server.processes("webapp.worker") == []
        assert "Traceback" not in server.log_text(), server.log_text()[-6000:]
        return failed
    finally:
        server.destroy()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
