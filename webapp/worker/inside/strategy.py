"""The run's strategy, chosen after Ansible's import so that a standby process fits the run."""

from importlib.resources import files

from ansible import constants
from ansible.playbook.play import Play
from ansible.plugins.loader import strategy_loader


def install(name: str) -> None:
    """As ANSIBLE_STRATEGY would: a play that names its own strategy keeps it."""
    if name == "mitogen":
        strategy_loader.add_directory(str(files("ansible_mitogen") / "plugins" / "strategy"))
        name = "mitogen_linear"
    constants.DEFAULT_STRATEGY = Play.fattributes["strategy"].default = name
