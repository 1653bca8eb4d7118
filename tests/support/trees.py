"""Archives for a run request's `tree`, and sending them."""

import io
import json
import tarfile

from tests.support.client import Run, expect

SAYS = """
- hosts: all:localhost
  gather_facts: false
  tasks: [{debug: {msg: "{{ lookup('file', 'word') }}"}}]
"""
BASE = {"commit": "a1" * 20, "changes": [{"path": "word", "status": "modified"}]}


def entry(name, kind=tarfile.REGTYPE, target="", **more):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, target
    for field, value in more.items():
        setattr(member, field, value)
    return member


def link(name, target):
    return entry(name, tarfile.SYMTYPE, target)


def archive(files, *entries, mode="w:gz", mtime=0):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as tar:
        for member in entries:
            tar.addfile(member)
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            tar.addfile(entry(name, size=len(data), mtime=mtime), io.BytesIO(data))
    return packed.getvalue()


def saying(word, **options):
    """Its site.yml prints a file of the tree."""
    return archive({"site.yml": SAYS, "word": word}, **options)


def send(client, tree, path="/runs", headers=None, **fields):
    fields = {"playbook": "site.yml"} | fields
    data = {k: v if isinstance(v, str) else json.dumps(v) for k, v in fields.items() if v}
    return client.post(path, data=data, files={"tree": ("t.tar.gz", tree)}, headers=headers)


def start_tree(client, tree, **fields):
    return Run(client, expect(send(client, tree, **fields), 202))
