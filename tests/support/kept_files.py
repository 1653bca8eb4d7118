"""Runs that write files, and reading those back."""

from urllib.parse import quote

from tests.support.client import expect


def shell(script):
    """A task that runs in `playdeck_files`. `$PROJECT` is the project's folder."""
    return {"raw": f"PROJECT={{{{ playbook_dir }}}}; cd {{{{ playdeck_files }}}} && {script}"}


def contents(run):
    """Each kept file, by its path."""
    address, found = f"/runs/{run['id']}/files", {}
    for each in run.client.all_of(address):
        response = run.client.get(f"{address}/{quote(each['path'])}")
        assert (response.status_code, len(response.content)) == (200, each["size"]), each
        found[each["path"]] = response.content
    return found


def left_out(run):
    return expect(run.client.get(f"/runs/{run['id']}/files"), 200)["left_out"]
