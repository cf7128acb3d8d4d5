"""The catalog's downloads, from a loopback server."""

import hashlib
import io
import re
import shutil
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from loregym import downloads
from loregym.corpora import load_corpus
from loregym.corpora.catalog.table import download_named
from loregym.corpora.download import Download
from loregym.downloads import PinnedArchive, PinnedFile
from loregym.errors import LoregymError

FILES = {
    "LICENSE": b"Free.",
    "data/train/a.txt": b"A",
    "data/train/a.a2": b"",
    "data/devel/b.txt": b"B",
}


@pytest.fixture
def serve(monkeypatch):
    """Give bytes an address. With `missing`, the connection drops that many bytes early."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, missing = bodies[int(self.path[1:])]
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write((body or b"")[: -missing or None])

        def log_message(self, *args):
            pass

    def serve(body, missing=0):
        bodies.append((body, missing))
        return f"http://127.0.0.1:{server.server_port}/{len(bodies) - 1}"

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield serve
        server.shutdown()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def packed(files, level=1):
    """A repository's archive. A file whose content is text is a link to that path."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=level) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"repository-abc/{name}")
            if isinstance(content, str):
                member.type = tarfile.SYMTYPE
                member.linkname = content
                content = b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def archive_at(url):
    listings = {
        "train": f"{sha256(b'')}  a.a2\n{sha256(b'A')}  a.txt\n",
        "devel": f"{sha256(b'B')}  b.txt\n",
    }
    digests = {name: sha256(listing.encode()) for name, listing in listings.items()}
    return PinnedArchive(url, "data", digests, [".txt", ".a2"], sha256(b"Free."))


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_a_file_is_fetched_once_and_mended_when_damaged(serve, tmp_path):
    pin = PinnedFile("a/b.json", serve(b"content"), sha256(b"content"))
    pin.fetch(tmp_path).write_bytes(b"damaged")
    pin.fetch(tmp_path)
    replace(pin, url=serve(None)).fetch(tmp_path)
    assert contents(tmp_path) == {"a/b.json": b"content"}


@pytest.mark.parametrize(
    ("body", "missing", "message"),
    [(b"tampered", 0, "pinned hash"), (b"content", 3, "cannot download"), (None, 0, "404")],
)
def test_a_failed_file_leaves_nothing(serve, tmp_path, body, missing, message):
    with pytest.raises(LoregymError, match=message):
        PinnedFile("b.json", serve(body, missing), sha256(b"content")).fetch(tmp_path)
    assert not contents(tmp_path)


@pytest.mark.parametrize("level", [1, 9])
def test_an_archive_gives_only_its_pinned_files_however_it_is_packed(serve, tmp_path, level):
    others = {
        "data/train/LICENSE": b"?",
        "data/test/c.txt": b"C",
        "../up.txt": b"",
        "data/train/l.txt": "a.txt",
    }
    pin = archive_at(serve(packed(FILES | others, level)))
    pin.fetch(tmp_path / "corpus")
    (tmp_path / "corpus/train/stray.txt").write_text("damage")
    assert not pin.is_intact(tmp_path / "corpus")
    pin.fetch(tmp_path / "corpus")
    assert contents(tmp_path) == {
        f"corpus/{name.removeprefix('data/')}": own for name, own in FILES.items()
    }


def test_an_archive_may_have_no_licence(serve, tmp_path):
    files = {name: content for name, content in FILES.items() if name != "LICENSE"}
    pin = replace(archive_at(serve(packed(files))), licence=None)
    pin.fetch(tmp_path)
    assert pin.is_intact(tmp_path)
    assert contents(tmp_path).keys() == {"train/a.txt", "train/a.a2", "devel/b.txt"}


@pytest.mark.parametrize(
    ("body", "missing", "message"),
    [
        (packed(FILES | {"data/devel/b.txt": b"X"}), 0, "pinned hashes"),
        (packed(FILES | {"data/devel/more.txt": b""}), 0, "pinned hashes"),
        (packed(FILES | {"LICENSE": b"Mine."}), 0, "pinned hashes"),
        (packed(FILES | {"big": bytes(20_000)}), 0, "past the limit"),
        (packed(FILES), 40, "cannot download"),
        (packed(FILES)[:-60], 0, "cannot download"),
        (b"<html>Sign in</html>", 0, "cannot download"),
    ],
    ids=["changed", "added", "licence", "large", "dropped", "cut", "no archive"],
)
def test_a_failed_archive_leaves_nothing(serve, tmp_path, monkeypatch, body, missing, message):
    monkeypatch.setattr(downloads, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(LoregymError, match=message):
        archive_at(serve(body, missing)).fetch(tmp_path)
    assert not list(tmp_path.iterdir())


def test_ctrl_c_while_unpacking_leaves_nothing(serve, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(tarfile.TarFile, "extractfile", interrupt)
    with pytest.raises(KeyboardInterrupt):
        archive_at(serve(packed(FILES))).fetch(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["phee", "genia2013", "cg2013", "casie", "ace2005-splits"])
@pytest.mark.slow
def test_the_catalogs_own_pins_accept_the_real_files(shared, serve, tmp_path, monkeypatch, name):
    download = download_named(name)
    real = download.folder
    served = []
    for pin in download.pins:
        assert re.match(r"https://[^/]*github[^/]*/.*/[0-9a-f]{40}\b", pin.url)
        if isinstance(pin, PinnedFile):
            body = (real / pin.path).read_bytes()
        else:
            body = packed(
                {f"{pin.inside}/{path}": content for path, content in contents(real).items()}
            )
        served.append(replace(pin, url=serve(body)))
    monkeypatch.setattr(Download, "pins", served)
    monkeypatch.setenv("LOREGYM_DATA", str(tmp_path))
    assert download.credit in download.fetch()
    fetched = contents(download.checked())
    assert fetched and fetched.items() <= contents(real).items()


def test_a_changed_corpus_is_refused(shared, tmp_path, monkeypatch):
    shutil.copytree(shared / "phee", tmp_path / "phee", copy_function=shutil.copyfile)
    monkeypatch.setenv("LOREGYM_DATA", str(tmp_path))
    (tmp_path / "phee/eeqa/test.json").write_text("")
    with pytest.raises(LoregymError, match="missing or changed; run `loregym corpus get phee`"):
        load_corpus("phee")
