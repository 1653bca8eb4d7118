"""Run the named benchmarks, or all of them."""

import importlib
import os
import platform
import sys
from importlib.metadata import version

NAMES = (
    "short_runs",
    "long_runs",
    "changes_to_ansible",
    "burst",
    "pipelines",
    "server",
    "load",
    "growth",
    "recovery",
    "chaos",
    "history",
    "masking",
    "pages",
    "nodes",
    "peers",
)


def main():
    chosen = sys.argv[1:] or NAMES
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
        f"ansible-core {version('ansible-core')}, load {os.getloadavg()[0]:.1f}"
    )
    del sys.argv[1:]
    for name in chosen:
        print(f"\n## {name}", flush=True)
        importlib.import_module(f"benchmarks.{name}").main()


main()
