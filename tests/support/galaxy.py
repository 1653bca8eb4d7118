"""A Galaxy server on loopback, with one version of one collection."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class CollectionServer(ThreadingHTTPServer):
    def __init__(self, archive, about, signatures=(), **version_fields):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/"
        self.tokens, self.agents = [], []
        """The `Authorization` and the `User-Agent` of each request."""
        path = f"/api/v3/collections/{about['namespace']}/{about['name']}/"
        version = {
            "version": about["version"],
            "href": f"{path}versions/{about['version']}/",
            "namespace": {"name": about["namespace"]},
            "collection": {"name": about["name"]},
            "download_url": f"{self.url}{archive.name}",
            "artifact": {"sha256": hashlib.sha256(archive.read_bytes()).hexdigest()},
            "metadata": {"dependencies": {}},
            "signatures": [{"signature": each} for each in signatures],
        } | version_fields
        documents = {
            "/api/": {"available_versions": {"v3": "v3/"}},
            path: {"created_at": "", "updated_at": ""},
            f"{path}versions/": {"data": [version], "links": {}},
            version["href"]: version,
        }
        self.answers = {name: json.dumps(each).encode() for name, each in documents.items()}
        self.answers[f"/api/{archive.name}"] = archive.read_bytes()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.tokens.append(self.headers.get("Authorization"))
        self.server.agents.append(self.headers["User-Agent"])
        body = self.server.answers.get(self.path.partition("?")[0])
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + body if body else b"HTTP/1.0 404 No\r\n\r\n")
