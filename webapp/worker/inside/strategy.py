"""The run's strategy, chosen after Ansible's import so that one fork server fits them all."""

import sys
from importlib.resources import files

from ansible.plugins.loader import strategy_loader

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import assign
from webapp.worker.scratch import Scratch


def install(name: str, scratch: Scratch) -> None:
    """As ANSIBLE_STRATEGY would: a play that names its own strategy keeps it."""
    if name == "mitogen":
        sys.path.append(str(scratch.lent_packages))
        strategy_loader.add_directory(str(files("ansible_mitogen") / "plugins" / "strategy"))
        name = "mitogen_linear"
    assign(Change.STRATEGY_SETTING, name)
    assign(Change.STRATEGY_OF_PLAYS, name)
