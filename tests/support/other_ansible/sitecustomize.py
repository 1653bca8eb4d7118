"""Stands in for a later Ansible, in which one internal is different.

With this folder on PYTHONPATH, OTHER_ANSIBLE="HOW TARGET" alters the target just before playdeck
makes its changes. HOW is one of the functions below.
"""

import os
import pkgutil
import sys


def removed(owner, name):
    delattr(owner, name)


def with_other_parameters(owner, name):
    original = getattr(owner, name)
    setattr(owner, name, lambda *given, **named: original(*given, **named))


def bypassed(owner, name):
    """It is still there, but Ansible's objects no longer go through it."""
    original, find = getattr(owner, name), owner.__getattribute__
    owner.__getattribute__ = lambda self, wanted: (
        original.__get__(self) if wanted == name else find(self, wanted)
    )


class _WhenAnsibleIsLoaded:
    """An import hook that finds nothing. Its module is imported after Ansible's command is."""

    def find_spec(self, module, *_):
        if module == "webapp.worker.inside.hooks" and (order := os.environ.get("OTHER_ANSIBLE")):
            how, target = order.split()
            module, _, path = target.partition(":")
            parent, _, name = path.rpartition(".")
            globals()[how](pkgutil.resolve_name(f"{module}:{parent}"), name)


sys.meta_path.insert(0, _WhenAnsibleIsLoaded())
