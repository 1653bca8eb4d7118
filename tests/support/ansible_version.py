"""What tests must expect differently of an older Ansible."""

import importlib.metadata

import pytest

from webapp.common.ansible_versions import minor_version

ANSIBLE = minor_version(importlib.metadata.version("ansible-core"))

needs_module_cache = pytest.mark.skipif(ANSIBLE < (2, 19), reason="modules are cached from 2.19 on")


def computed(number):
    """Before 2.19, a template gives a number as text."""
    return number if ANSIBLE >= (2, 19) else str(number)
