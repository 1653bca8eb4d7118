"""Large requests, for the tests and the benchmark of a server under load."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx

PING = {"module": "ping", "hosts": "all"}
BACKTRACKING_PATTERN = r"([a-z0-9]+[-./]?)+"
BRANCH_THAT_DOES_NOT_FIT = "feature/" + "a" * 39 + "_v2"


def yaml_inventory(hosts):
    lines = (f"    web{n}: {{ansible_host: 192.0.2.{n % 250}, rack: r{n}}}\n" for n in range(hosts))
    return f"all:\n  vars:\n    ansible_password: one-for-all-hosts\n  hosts:\n{''.join(lines)}"


def ini_inventory(hosts, password="Secret-of-"):
    return "".join(f"web{n} ansible_password={password}{n}\n" for n in range(hosts))


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as threads:
        return [each.result() for each in [threads.submit(call) for call in calls]]


def sign_in(url, name, password):
    with httpx.Client(base_url=url, trust_env=False, verify=False, timeout=90) as browser:
        token = re.search(r'name="csrf_token" value="(.*?)"', browser.get("/login").text)[1]
        form = {"username": name, "password": password, "csrf_token": token}
        return browser.post("/login", data=form)


def begin_upload(server, framing="Content-Length: 1000", start=b"module=ping&hosts=all"):
    """A connection on which only the start of a launch has been sent."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=90)
    head = (
        f"POST /api/v1/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.token}\r\n"
        f"Content-Type: application/x-www-form-urlencoded\r\n{framing}\r\n\r\n"
    )
    connection.sendall(head.encode() + start)
    return connection
