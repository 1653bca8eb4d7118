"""Someone who uses the pages with cookies, but without the cost of a browser."""

import re

import httpx

from tests.support.users import PASSWORD
from tests.support.waiting import PATIENCE


class Visitor(httpx.Client):
    """`address` is where a proxy says that they come from."""

    def __init__(self, server, address=None):
        super().__init__(
            base_url=server.url,
            headers={"X-Forwarded-For": address} if address else {},
            timeout=PATIENCE,
            trust_env=False,
            verify=False,  # Plain HTTP; this only saves loading the certificates.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def csrf_token(self):
        return re.search(r'name="csrf_token" value="([^"]+)"', self.get("/login").text)[1]

    def submit(self, path, **fields):
        return self.post(path, data=fields | {"csrf_token": self.csrf_token()})

    def sign_in(self, name, password=PASSWORD, **fields):
        return self.submit("/login", username=name, password=password, **fields)

    @property
    def is_signed_in(self):
        return self.get("/api/v1/runs?per_page=1").status_code == 200
