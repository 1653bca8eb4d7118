"""Reading Ansible's configuration file, without importing Ansible."""

import configparser
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

NAME = "ansible.cfg"


def config_file(env: Mapping[str, str]) -> Path | None:
    """The configuration file that Ansible will read."""
    candidates = [env.get("ANSIBLE_CONFIG"), "~/.ansible.cfg", "/etc/ansible/ansible.cfg"]
    paths = (Path(os.path.expanduser(each)) for each in candidates if each)
    return next((path for path in paths if os.path.isfile(path)), None)


def read(path: Path | None) -> configparser.ConfigParser:
    """Empty if the file is missing or malformed."""
    try:
        return _parse(path)
    except (configparser.Error, OSError, UnicodeDecodeError):
        return configparser.ConfigParser()


def text_of(saved: bytes) -> str:
    """Like Ansible, this keeps the bytes that are not UTF-8."""
    return saved.decode(json.detect_encoding(saved), "surrogateescape").replace("\r\n", "\n")


def malformed_line(path: Path | None) -> int | None:
    """The first line that is no setting. Ansible's own error would quote it, token and all."""
    try:
        _parse(path)
    except configparser.MissingSectionHeaderError as error:
        return error.lineno
    except configparser.ParsingError as error:
        return error.errors[0][0]
    except (configparser.Error, OSError, UnicodeDecodeError):
        pass
    return None


def _parse(path: Path | None) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, inline_comment_prefixes=(";",)
    )
    parser.read_string(text_of(path.read_bytes()) if path and os.path.isfile(path) else "")
    return parser


def setting(env: Mapping[str, str], variable: str, option: str) -> str | None:
    """What a user has set, in the variable or else as `section.option` in the file."""
    section, _, name = option.partition(".")
    value = env.get(variable) or read(config_file(env)).get(section, name, fallback="")
    return value.strip("\"'") or None


def names_option(text: str, option: str) -> bool:
    return bool(re.search(rf"(?mi)^\s*{option}\s*[=:]\s*\S", text))


def is_cache_in_files(plugin: str | None) -> bool:
    return (plugin or "").rpartition(".")[2] in ("jsonfile", "yaml", "pickle")
