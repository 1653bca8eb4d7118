"""Reading Ansible's configuration file, without importing Ansible."""

import configparser
import os
from collections.abc import Mapping
from pathlib import Path

from webapp.common.text import decode

NAME = "ansible.cfg"


def config_file(env: Mapping[str, str]) -> Path | None:
    """The configuration file that Ansible will read."""
    candidates = [env.get("ANSIBLE_CONFIG"), "~/.ansible.cfg", "/etc/ansible/ansible.cfg"]
    paths = (Path(os.path.expanduser(each)) for each in candidates if each)
    return next((path for path in paths if os.path.isfile(path)), None)


def read(path: Path | None) -> configparser.ConfigParser:
    """Empty if the file is missing or malformed. Ansible reports the latter, with the line."""
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, inline_comment_prefixes=(";",)
    )
    try:
        parser.read_string(text_of(path.read_bytes()) if path and os.path.isfile(path) else "")
    except (configparser.Error, OSError, UnicodeDecodeError):
        return configparser.ConfigParser()
    return parser


def text_of(saved: bytes) -> str:
    """Like Ansible, this keeps the bytes that are not UTF-8."""
    return decode(saved, errors="surrogateescape").replace("\r\n", "\n")
