"""An API client that reads like the tests that use it."""

import json

import httpx

from tests.support.waiting import PATIENCE, wait_for


def parse_events(lines):
    """Yield the events of a Server-Sent Events stream, checking each one's framing."""
    frame = {}
    for line in lines:
        if line and not line.startswith(":"):
            name, _, value = line.partition(": ")
            frame[name] = value
        elif not line and frame:
            event = json.loads(frame["data"])
            assert (frame["id"], frame["event"]) == (str(event["seq"]), event["type"])
            frame = {}
            yield event


def expect(response, status):
    """Return the JSON of a response that must have this status."""
    assert response.status_code == status, f"{response.status_code}: {response.text[:2000]}"
    return response.json() if response.content else None


class Client(httpx.Client):
    """Paths are relative to `/api/v1`."""

    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(
            base_url=f"{url}/api/v1",
            headers=headers,
            timeout=PATIENCE + 10,
            trust_env=False,
            verify=False,  # Plain HTTP; this only saves loading the certificates.
            # A kept connection may be closed just as it is used again.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def start(self, **request):
        """Start a run, and return at once."""
        return Run(self, expect(self.post("/runs", json=request), 202))

    def run(self, **request):
        """Start a run, and wait for its end."""
        return self.start(**request).wait()

    def save(self, path, /, **body):
        response = self.put(path, json=body)
        assert response.status_code in (200, 201), response.text
        return response.json()

    def refusal(self, path="/runs", method="POST", /, **body):
        """Send a request that must get a 422, and return its messages by field."""
        problem = expect(self.request(method, path, json=body), 422)
        return {each["field"]: each["message"] for each in problem["errors"]}

    def all_of(self, path, /, **query):
        """Every item of a list, across its pages."""
        page = expect(self.get(path, params=query), 200)
        items = page["items"]
        while page["next"]:
            page = expect(self.get(self.base_url.join(page["next"])), 200)
            items += page["items"]
        return items


class Run(dict):
    """A run as it was last read."""

    def __init__(self, client, fields):
        super().__init__(fields)
        self.client = client
        self.path = f"/runs/{fields['id']}"

    @property
    def outcome(self):
        return self["status"], self["reason"]

    def refresh(self):
        self.update(expect(self.client.get(self.path), 200))
        return self

    def wait(self):
        self.update(expect(self.client.get(self.path, params={"wait": PATIENCE}), 200))
        return self

    def wait_for(self, **wanted):
        wait_for(lambda: wanted.items() <= self.refresh().items(), f"{wanted} in {self.path}")
        return self

    def results(self, **query):
        return self.client.all_of(f"{self.path}/results", **query)

    def returned(self, field):
        """One field of what each task returned."""
        return [each["result"].get(field) for each in self.results()]

    def events(self, kind=None):
        events = self.client.all_of(f"{self.path}/events", per_page=1000)
        return [each for each in events if kind in (None, each["type"])]

    def log(self, **query):
        return self.client.get(f"{self.path}/log", params=query).raise_for_status().text

    def stream(self, after=None):
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        with self.client.stream("GET", f"{self.path}/stream", headers=headers) as response:
            yield from parse_events(response.raise_for_status().iter_lines())

    def post(self, action, **body):
        return self.client.post(f"{self.path}/{action}", json=body)

    def rerun(self, **changes):
        return Run(self.client, expect(self.post("rerun", **changes), 202)).wait()
