"""A private Python package index on loopback, and packages for it."""

import base64
import importlib.metadata
import os
import shutil
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.machine import ROOT, lacking

_DOWNLOADED = ROOT / ".venv" / "tools" / "wheels"


class PackageIndex(ThreadingHTTPServer):
    """Requests hang while `answering` is cleared."""

    token = "the-token-of-the-index"

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.folder = folder
        self.asked = []
        self.answering = threading.Event()
        self.answering.set()
        self._add_installed("ansible-core")
        self.own_wheels = list(folder.rglob("*.whl"))
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def url(self, token=token):
        return f"http://team:{token}@127.0.0.1:{self.server_port}/"

    @property
    def credential(self):
        return {"env": {"PIP_INDEX_URL": self.url(), "no_proxy": "127.0.0.1"}}

    def add(self, name, version="1.0", code="", needs_python=">=3"):
        """A package of one module."""
        info = f"{name}-{version}.dist-info"
        about = f"Name: {name}\nVersion: {version}\nRequires-Python: {needs_python}\n"
        with zipfile.ZipFile(self._place(f"{name}-{version}-py3-none-any.whl"), "w") as wheel:
            wheel.writestr(f"{name}.py", code)
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\n{about}")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", "")

    def add_oldest_ansible(self):
        if not (wheels := list(_DOWNLOADED.glob("*.whl"))):
            lacking("ansible-core 2.16 has not been downloaded; .ci/run does that")
        for wheel in wheels:
            shutil.copy(wheel, self._place(wheel.name))

    def stop(self):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that a test has killed is no error."""

    def _add_installed(self, name):
        """Pack one of our own packages again, and those that it needs."""
        package = importlib.metadata.distribution(name)
        tag = package.read_text("WHEEL").partition("Tag: ")[2].split()[0]
        path = self._place(
            f"{canonicalize_name(name).replace('-', '_')}-{package.version}-{tag}.whl"
        )
        with zipfile.ZipFile(path, "w", strict_timestamps=False) as wheel:
            for file in package.files:
                if file.name == "RECORD":
                    wheel.writestr(str(file), "")
                elif file.parts[0] not in ("..", "ansible_test") and file.suffix != ".pyc":
                    wheel.write(file.locate(), file)
        for needed in map(Requirement, package.requires or []):
            if not needed.marker or needed.marker.evaluate({"extra": ""}):
                self._add_installed(needed.name)

    def _place(self, file_name):
        folder = self.folder / canonicalize_name(file_name.partition("-")[0])
        os.makedirs(folder, exist_ok=True)
        return folder / file_name


class _Handler(SimpleHTTPRequestHandler):
    """A folder's listing is a page of links, which is all that an index is."""

    def send_head(self):
        self.server.asked.append(self.path)
        self.server.answering.wait()
        offered = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        if offered.decode() == f"team:{self.server.token}":
            return super().send_head()
        self.send_error(401)
        return None

    def log_message(self, *_):
        pass
