"""Letting Ansible find Mitogen, which a project's runtime may have on loan from the server."""

import sys
from importlib.resources import files

from ansible.plugins.loader import strategy_loader

from webapp.worker.scratch import Scratch


def add_mitogen(scratch: Scratch) -> None:
    sys.path.append(str(scratch.lent_packages))
    strategy_loader.add_directory(str(files("ansible_mitogen") / "plugins" / "strategy"))
