"""Telling the log when a run's own SSH arguments set aside one of playdeck's settings."""

import re
from collections.abc import Iterator

from webapp.rundir.job import SSH_OPTIONS

_OPTION = r"""(?:^|\s)["']?-\w*o[\s"']*"""
_CONSEQUENCES = {
    rf"{_OPTION}(?i:(StrictHostKeyChecking)[\s=\"']+(?:no|off|false))": (
        "a host whose key has changed is not refused"
    ),
    rf"{_OPTION}(?i:(StrictHostKeyChecking)[\s=\"']+(?:yes|true|ask))": (
        "a new host's key is not learned"
    ),
    rf"{_OPTION}(?i:(UserKnownHostsFile))": (
        "the host keys that playdeck knows are neither checked nor added to"
    ),
    rf"{_OPTION}(?i:(HashKnownHosts)[\s=\"']+(?:yes|true))": (
        "playdeck cannot list the host keys that this run learns"
    ),
    rf"{_OPTION}(?i:(IdentityAgent))": "a credential's key, in the run's own agent, is not used",
    r"""(?:^|\s)["']?(-S)""": "the run's own control sockets are not used",
}


def notes_on(options: list[str]) -> Iterator[str]:
    """They win, as on ssh's own command line. The run's `ssh` tells of those that do not."""
    for name, _, arguments in (each.partition("=") for each in options):
        for pattern, consequence in _CONSEQUENCES.items() if name in SSH_OPTIONS else ():
            if found := re.search(pattern, arguments):
                yield f"`{found[1]}` in {name} wins over playdeck's own setting: {consequence}."
