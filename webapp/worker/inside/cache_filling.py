"""A process that puts built-in modules in the cache, for runs that may not write to it.

Its arguments are the cache's folder, and then the names of its entries. It sees no project.
"""

import os
import re
import sys
from pathlib import Path

import ansible.modules
from ansible.executor.module_common import modify_module
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.template import Templar

from webapp.worker.inside import caches

_ENTRY = re.compile(r"ansible\.modules\.(\w+)-(ZIP_[A-Z]+)(-.*)?")


def main() -> None:
    os.nice(10)
    caches.install(Path(sys.argv[1]))
    init_plugin_loader()
    for entry in filter(None, map(_ENTRY.fullmatch, sys.argv[2:])):
        if (path := Path(ansible.modules.__file__).with_name(f"{entry[1]}.py")).is_file():
            modify_module(
                module_name=entry[1],
                module_path=str(path),
                module_args={},
                templar=Templar(DataLoader()),
                task_vars={"ansible_python_interpreter": sys.executable},
                module_compression=entry[2],
            )
