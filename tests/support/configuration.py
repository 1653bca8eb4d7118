"""Documents for `POST /config`, and projects that have one."""

import uuid

import yaml

from tests.support.client import expect
from tests.support.git import Repository

PING = {"module": "ping", "hosts": "localhost"}
MASK = "********"


def unique():
    return f"c{uuid.uuid4().hex[:8]}"


def as_text(document):
    return document if isinstance(document, str | bytes) else yaml.dump(document, sort_keys=False)


def post(client, document, **query):
    return client.post("/config", content=as_text(document), params=query)


def applied(client, document, **query):
    """The action on each thing."""
    changes = expect(post(client, document, **query), 200)["changes"]
    return {each["thing"]: each["action"] for each in changes}


def refused(client, document, status=422, **query):
    """The messages by field."""
    errors = expect(post(client, document, **query), status)["errors"]
    return {each["field"]: each["message"] for each in errors}


def exported(client):
    return client.get("/config", params={"format": "yaml"}).text


class Configured:
    """A git project with a `config` file."""

    def __init__(self, server, folder, document, by=None, **fields):
        self.server, self.name = server, unique()
        self.path = f"/projects/{self.name}"
        files = {
            "playdeck.yml": as_text(document),
            "site.yml": "- hosts: localhost\n  gather_facts: no",
        }
        self.repository = Repository(folder / self.name, files)
        self.body = {"git_url": self.repository.url, "config": "playdeck.yml"} | fields
        (by or server).save(self.path, **self.body)

    def push(self, document, **where):
        return self.repository.push({"playdeck.yml": as_text(document)}, **where)

    def sync(self):
        """Returns the errors, if there are any."""
        return expect(self.server.post(f"{self.path}/sync"), 200)["config_error"]

    def read(self):
        return expect(self.server.get(self.path), 200)
