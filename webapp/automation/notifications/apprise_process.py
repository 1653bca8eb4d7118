"""Reads a URL and a notice on standard input. On failure, prints the cause and exits with 1."""

import json
import logging
import sys

import apprise


def main() -> None:
    order = json.load(sys.stdin)
    warnings = logging.StreamHandler(sys.stdout)
    warnings.setLevel(logging.WARNING)
    logging.getLogger("apprise").addHandler(warnings)
    services = apprise.Apprise()
    if not services.add(order["url"]):
        print("Apprise does not know this kind of URL, or a part of it is missing.")
        sys.exit(1)
    notice = order["notice"]
    if notice and not services.notify(**notice, body_format=apprise.NotifyFormat.TEXT):
        sys.exit(1)
