"""The run's strategy, chosen after Ansible's import so that a standby process fits the run."""

import importlib.util
from pathlib import Path

from ansible import constants
from ansible.playbook.play import Play
from ansible.plugins.loader import strategy_loader


def install(name: str) -> None:
    """As ANSIBLE_STRATEGY would: a play that names its own strategy keeps it."""
    if name == "mitogen":
        package = importlib.util.find_spec("ansible_mitogen")
        assert package and package.origin, "The worker has checked for it."
        strategy_loader.add_directory(str(Path(package.origin).parent / "plugins" / "strategy"))
        name = "mitogen_linear"
    constants.DEFAULT_STRATEGY = Play.fattributes["strategy"].default = name
