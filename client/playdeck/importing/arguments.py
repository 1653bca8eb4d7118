"""A command line of ansible-playbook as the fields of a run."""

import argparse
import re
import shlex
from typing import NoReturn

from playdeck.importing.outcome import Body, LeftOut, comma_separated, without_blanks
from playdeck.importing.shared import variables_in

_WITH_A_VALUE = {
    "limit": ["-l"],
    "forks": ["-f"],
    "connection": ["-c"],
    "user": ["-u"],
    "timeout": ["-T"],
    **{name: [] for name in ("start-at-task", "become-user", "become-method")},
    **{f"{name}-args": [] for name in ("ssh-common", "ssh-extra", "scp-extra", "sftp-extra")},
}
_MOST_VERBOSE = 6
_REPEATED = {"tags": ["-t"], "skip-tags": [], "extra-vars": ["-e"], "inventory": ["-i"]}
_SWITCHES = {
    "become": ["-b"],
    "check": ["-C"],
    "diff": ["-D"],
    "force-handlers": [],
    "flush-cache": [],
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LeftOut(f"Its arguments cannot be read: {message}.")


def run_fields_of(arguments: list[str]) -> tuple[Body, list[str]]:
    """The fields, and the arguments that have none."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    for name, short in _WITH_A_VALUE.items():
        parser.add_argument(
            f"--{name}", *short, type=int if name in ("forks", "timeout") else str.strip
        )
    for name, short in _REPEATED.items():
        parser.add_argument(f"--{name}", *short, action="append", default=[], type=str.strip)
    for name, short in _SWITCHES.items():
        parser.add_argument(f"--{name}", *short, action="store_true", default=None)
    parser.add_argument("--verbose", "-v", action="count", dest="verbosity")
    found, unknown = parser.parse_known_args(
        [re.sub(r"^(--[a-z-]+) +", r"\1=", each) for each in arguments]  # Such as "--limit web".
    )
    if harmless := [each for each in unknown if each.startswith(("--list-", "--syntax-check"))]:
        raise LeftOut(f"With {harmless[0]} it ran no task, and here it would. Use a preview.")
    fields, files = vars(found), []
    variables: Body = {}
    for each in fields.pop("extra_vars"):
        if each.startswith("@"):
            files.append(each[1:])
        elif each.startswith("{"):
            variables |= variables_in(each, "arguments' variables")
        else:
            try:
                variables |= dict(pair.partition("=")[::2] for pair in shlex.split(each))
            except ValueError:
                parser.error("a quote after -e is not closed")
    fields["verbosity"] = min(fields["verbosity"] or 0, _MOST_VERBOSE) or None
    login = {"username": fields.pop("user"), "become_method": fields.pop("become_method")}
    fields |= {name: comma_separated(",".join(fields[name])) for name in ("tags", "skip_tags")}
    fields["inventory_paths"], fields["connect_timeout"] = (
        fields.pop("inventory"),
        fields.pop("timeout"),
    )
    fields |= {"vars_files": files, "extra_vars": variables, "credential": without_blanks(login)}
    return without_blanks(fields), unknown
