"""The server's own environment variables: which a program gets, and which no result may show."""

import os
import re
from fnmatch import fnmatchcase

from webapp.common.masker import Masker
from webapp.common.sandbox import Sandbox

_OF_ANY_PROGRAM = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|TMPDIR|LANG|LANGUAGE|LC_\w+|LOCALE_ARCHIVE|NO_COLOR"
    r"|PYTHON\w*|LD_LIBRARY_PATH|OPENSSL_\w+|CRYPTOGRAPHY_\w+|KRB5_CONFIG"
    r"|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|GIT_SSL_CA\w+|(?i:(https?|all|no)_proxy)|_?ANSIBLE_\w+"
)
_OF_FETCHING = re.compile(r"(GIT|UV|PIP|ANSIBLE_GALAXY)_\w+")
# A shell sets these, and hosts' own output is full of them.
_OF_ANY_SESSION = re.compile(
    r"_|(OLD)?PWD|SHLVL|HOSTNAME|MAIL|EDITOR|PAGER|DEBIAN_FRONTEND|VIRTUAL_ENV|XDG_\w+"
)
_SECRET_NAME = re.compile(r"(?i)PASS(WORD|WD|PHRASE)?(_|$)|SECRET|TOKEN|CREDENTIAL|(API|_)KEY$")
_PASSWORD_IN_URL = re.compile(r"://[^/@\s:]*:([^/\s]+)@")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{16,}", re.ASCII)


def inherited(sandbox: Sandbox | None, for_fetching: bool = False) -> dict[str, str]:
    """`for_fetching` adds the settings of git, uv and ansible-galaxy."""

    def is_passed(name: str) -> bool:
        if sandbox is None or any(fnmatchcase(name, each) for each in sandbox.variables):
            return True
        if for_fetching and _OF_FETCHING.fullmatch(name):
            return True
        return bool(_OF_ANY_PROGRAM.fullmatch(name)) and not _holds_secret(name)

    own = (name for name in os.environ if not name.startswith("PLAYDECK_"))
    return {name: os.environ[name] for name in own if is_passed(name)}


def mask_inherited(masker: Masker, sandbox: Sandbox | None) -> None:
    """Each is masked beside its name, as in facts. One that looks secret is masked anywhere."""
    named, secrets = {}, []
    for name, value in inherited(sandbox).items():
        is_plain = _OF_ANY_PROGRAM.fullmatch(name) or _OF_ANY_SESSION.fullmatch(name)
        if value and not is_plain:
            named[name] = value
    for name, value in inherited(sandbox, for_fetching=True).items():
        secrets += _PASSWORD_IN_URL.findall(value)
        is_random = name in named and _RANDOM.fullmatch(value) and not os.path.exists(value)
        if is_random or _holds_secret(name):
            secrets.append(value)
    masker.add(secrets)
    masker.add_variables(named)


def _holds_secret(name: str) -> bool:
    """Not a switch such as ANSIBLE_ASK_PASS, nor a path such as ANSIBLE_VAULT_PASSWORD_FILE."""
    value = os.environ[name]
    is_switch = value.lower() in ("", "0", "1", "true", "false", "yes", "no")
    return bool(_SECRET_NAME.search(name)) and not (is_switch or os.path.exists(value))
