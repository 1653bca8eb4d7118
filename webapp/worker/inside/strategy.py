"""The run's strategy, chosen after Ansible's import so that a preloaded process fits the run."""

from importlib.resources import files

from ansible.plugins.loader import strategy_loader

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import assign


def install(name: str) -> None:
    """As ANSIBLE_STRATEGY would: a play that names its own strategy keeps it."""
    if name == "mitogen":
        strategy_loader.add_directory(str(files("ansible_mitogen") / "plugins" / "strategy"))
        name = "mitogen_linear"
    assign(Change.STRATEGY_SETTING, name)
    assign(Change.STRATEGY_OF_PLAYS, name)
