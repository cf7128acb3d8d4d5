import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from loregym.wiki_cache.model import QAModel, ReplyCache


@pytest.fixture(autouse=True)
def empty_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("LOREGYM_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("LOREGYM_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def loaded_model():
    return QAModel("google/flan-t5-small", "float32")


@pytest.fixture
def model(loaded_model, tmp_path):
    """A real model, loaded once, with an empty cache."""
    loaded_model.cache = ReplyCache(tmp_path / "cache" / "wiki-answers")
    return loaded_model


@pytest.fixture
def serve(monkeypatch):
    """A function that starts a loopback server and returns its address.

    It takes `respond(query, headers)`, which returns a status and a body.
    """
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(respond):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                query = dict(parse_qsl(urlsplit(self.path).query))
                status, body = respond(query, self.headers)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            def log_message(self, *args):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/api.php"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
