"""Sending a message as signed JSON."""

import base64
import hashlib
import hmac
import html
import json
import re
import urllib.request
from http.client import HTTPException
from urllib.parse import unquote, urlsplit

from webapp import __version__
from webapp.automation.notifications.message import Message, NotSent
from webapp.core.problems import Invalid
from webapp.rundir.events import timestamp

_SECONDS = 10
_SENT = ("id", "event", "occasions", "run", "refusal")
_DISCORD_PATH = re.compile(r"/api(/v\d+)?/webhooks/\d+/[\w-]+/?")
_DISCORD_CHARACTERS = 2000
_TEAMS_PATH = re.compile(r".*/workflows/[\w-]+/triggers/manual/paths/invoke/?")
_MARKDOWN = re.compile(r"[\\*_~`|<>\[\]#]")


def takes(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def check(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_whole = parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise Invalid("url", "The URL's host or port is missing or wrong.")
    if not re.fullmatch(r"[!-~]+", url):
        raise Invalid("url", "Write a space or a letter outside ASCII with %, as in %20.")


def send(url: str, secret: str | None, message: Message) -> None:
    # Chat services show `text`, in which they would read <...> as a mention or a link.
    text = html.escape(f"{message['title']}\n{message['body']}", quote=False)
    shown = {name: message[name] for name in _SENT if name in message}
    if _DISCORD_PATH.fullmatch(urlsplit(url).path):
        shown |= _for_discord(message)
    elif _TEAMS_PATH.fullmatch(urlsplit(url).path):
        shown |= _for_teams(message)
    body = json.dumps(shown | {"text": text, "sent_at": timestamp()}).encode()
    signature = hmac.new((secret or url).encode(), body, hashlib.sha256).hexdigest()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"playdeck/{__version__}",
        "X-Playdeck-Event": message["event"],
        "X-Playdeck-Delivery": message["id"],
        "X-Playdeck-Signature-256": f"sha256={signature}",
    }
    parts = urlsplit(url)
    login, _, address = parts.netloc.rpartition("@")
    if login:
        pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    _post(urllib.request.Request(parts._replace(netloc=address).geturl(), body, headers))


def _for_discord(message: Message) -> dict[str, object]:
    """Discord refuses a message with no `content`, and reads Markdown and mentions in it."""
    subject = message["run"] or message.get("refusal")
    address = f"\n{subject['url']}" if subject else ""
    text = f"{message['title']}\n{message['body']}".removesuffix(address)
    escaped = _MARKDOWN.sub(r"\\\g<0>", text)[: _DISCORD_CHARACTERS - len(address)]
    return {"content": escaped + address, "allowed_mentions": {"parse": []}}


def _for_teams(message: Message) -> dict[str, object]:
    """Its workflow accepts any JSON, and posts only cards. It reads no Markdown in a TextRun."""
    lines = filter(None, f"{message['title']}\n{message['body']}".splitlines())
    body = [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": t}]} for t in lines]
    card: dict[str, object] = {"type": "AdaptiveCard", "version": "1.2", "body": body}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _post(request: urllib.request.Request) -> None:
    # No redirect is followed: it would turn the POST into a GET, and take the login elsewhere.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    try:
        with opener.open(request, timeout=_SECONDS) as response:
            status = response.status
    except OSError as error:
        cause = getattr(error, "reason", error)
        raise NotSent(f"The receiver cannot be reached: {cause}.") from None
    except (HTTPException, ValueError) as error:
        raise NotSent(f"The receiver did not answer in HTTP ({type(error).__name__}).") from None
    if not 200 <= status < 300:
        raise NotSent(f"The receiver answered {status}.")
