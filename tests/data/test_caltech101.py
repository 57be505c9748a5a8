import errno
import hashlib
import io
import shutil
import socket
import subprocess
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from explorer.data.datasets.caltech101 import HELICOPTER, class_names, download, locate
from explorer.errors import Unavailable, UserError

ROOT = "101_ObjectCategories"
TARBALL = f"{ROOT}.tar.gz"
CLASSES = ["airplanes", "Faces", "helicopter"]


def tarball_of(*names):
    photo, packed = io.BytesIO(), io.BytesIO()
    Image.new("RGB", (8, 8), "teal").save(photo, "JPEG")
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = len(photo.getvalue())
            tar.addfile(member, io.BytesIO(photo.getvalue()))
    return packed.getvalue()


def zip_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


PHOTOS = [f"{ROOT}/{name}/image_0044.jpg" for name in [*CLASSES, "BACKGROUND_Google"]]
INNER = tarball_of(*PHOTOS)
OUTER = zip_of({f"__MACOSX/caltech-101/._{TARBALL}": b"", f"caltech-101/{TARBALL}": INNER})
MD5 = hashlib.md5(OUTER).hexdigest()


def write(path, content=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def leftovers(folder):
    return [path for path in folder.rglob("*") if path.suffix != ".lock"]


def fill_the_disk(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def root(tmp_path):
    for name in PHOTOS:
        write(tmp_path / "data" / "caltech101" / name)
    return tmp_path / "data" / "caltech101" / ROOT


@pytest.fixture
def unpackings(monkeypatch):
    folders, extract = [], tarfile.TarFile.extractall

    def record(tar, folder, **options):
        folders.append(folder)
        extract(tar, folder, **options)

    monkeypatch.setattr(tarfile.TarFile, "extractall", record)
    return folders


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("explorer.data.datasets.caltech101.SILENCE_SECONDS", 0.3)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)


@pytest.fixture
def finished():
    event = threading.Event()
    yield event
    event.set()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests += 1
        if self.path == "/moved":
            self.send_response(302)
            self.send_header("Location", server.url)
            self.end_headers()
            return
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.resumes else 0
        server.starts.append(start)
        status = server.statuses.pop(0) if server.statuses else server.status
        if not status:
            return
        if start and status == 200:
            status = 206 if start < len(server.body) else 416
        self.send_response(status)
        self.send_header("Content-Type", server.content_type)
        self.send_header("Content-Length", str(len(server.body[start:]) + server.missing_bytes))
        self.end_headers()
        self.wfile.write(server.body[start:][: server.most_bytes])
        if server.stall_until:
            server.stall_until.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/caltech-101.zip"
        server.status, server.content_type, server.body = 200, "application/zip", OUTER
        server.requests, server.missing_bytes, server.stall_until = 0, 0, None
        server.resumes, server.most_bytes, server.statuses, server.starts = False, None, [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_classes_are_sorted_without_regard_to_case_and_leave_out_clutter(root):
    for clutter in (".hidden/a.jpg", "__MACOSX/a.jpg", "notes.txt"):
        write(root / clutter)
    assert class_names(root) == CLASSES


@pytest.mark.parametrize("levels", [0, 1, 2])
def test_the_folder_is_found_from_above_and_preferred_to_an_archive(root, store, levels):
    write(root.parent / TARBALL, INNER)
    assert locate([root, *root.parents][levels], store) == root
    assert not store.exists()


def test_a_renamed_folder_is_recognised(root, store):
    renamed = root.rename(root.with_name("photos"))
    assert locate(renamed, store) == renamed


def test_a_folder_unpacked_into_its_own_name_is_found(tmp_path, store):
    for name in PHOTOS:
        write(tmp_path / ROOT / name)
    assert locate(tmp_path / ROOT, store) == tmp_path / ROOT / ROOT


@pytest.mark.parametrize("levels", [0, 1, 2])
@pytest.mark.parametrize("name", [TARBALL, "caltech-101.zip"])
def test_either_archive_is_found_and_unpacked(tmp_path, store, name, levels):
    archive = write(tmp_path / "a" / "b" / name, INNER if name == TARBALL else OUTER)
    root = locate([archive, *archive.parents][levels], store)
    assert root.is_relative_to(store)
    assert class_names(root) == CLASSES
    assert (root / HELICOPTER).is_file()


def test_an_archive_is_unpacked_once_even_in_a_race_or_after_a_move(tmp_path, store, unpackings):
    archive = write(tmp_path / TARBALL, INNER)
    with ThreadPoolExecutor(4) as pool:
        roots = set(pool.map(lambda _: locate(archive, store), range(4)))
    assert roots == {locate(archive.rename(tmp_path / "moved"), store)}
    assert len(unpackings) == 1


def test_another_archive_of_the_same_name_gets_its_own_folder(tmp_path, store):
    first = locate(write(tmp_path / TARBALL, INNER), store)
    second = locate(write(tmp_path / TARBALL, tarball_of(f"{ROOT}/yak/image_0001.jpg")), store)
    assert (class_names(first), class_names(second)) == (CLASSES, ["yak"])


def test_a_killed_unpacking_is_started_afresh(tmp_path, store):
    archive = write(tmp_path / TARBALL, INNER)
    killed = f"""
import os, pathlib, tarfile
from explorer.data.datasets.caltech101 import locate
def die(tar, folder, **options):
    tar.extract(tar.next(), folder, **options)
    os._exit(9)
tarfile.TarFile.extractall = die
locate(pathlib.Path({str(archive)!r}), pathlib.Path({str(store)!r}))
"""
    assert subprocess.call([sys.executable, "-c", killed]) == 9
    assert class_names(locate(archive, store)) == CLASSES
    assert not list(store.glob("*.partial"))


def test_deleted_photos_are_unpacked_again(tmp_path, store):
    archive = write(tmp_path / TARBALL, INNER)
    shutil.rmtree(locate(archive, store))
    assert class_names(locate(archive, store)) == CLASSES


WRONG_FILES = {
    "empty": b"",
    "text": b"not an archive",
    "cut tarball": INNER[: len(INNER) // 2],
    "tarball failing its checksum": INNER[:-8] + bytes(8),
    "cut zip": OUTER[:-40],
    "other zip": zip_of({"notes.txt": b"hello"}),
    "other tarball": tarball_of("holiday/beach/image_0001.jpg"),
    "member outside the folder": tarball_of(*PHOTOS, "../escaped.jpg"),
}


@pytest.mark.parametrize("kind", WRONG_FILES)
def test_a_wrong_file_is_refused_and_leaves_nothing(tmp_path, store, kind):
    with pytest.raises(UserError, match="damaged or is not Caltech-101; download it again"):
        locate(write(tmp_path / "archive", WRONG_FILES[kind]), store)
    assert leftovers(store) == []


def test_a_wrong_path_is_refused_with_the_remedy(tmp_path, store):
    with pytest.raises(UserError, match="does not exist; give the"):
        locate(tmp_path / "missing", store)
    (tmp_path / ROOT).mkdir()
    with pytest.raises(UserError, match="does not hold Caltech-101; give the"):
        locate(tmp_path, store)


def test_a_full_disk_while_unpacking_is_explained(tmp_path, store, monkeypatch):
    monkeypatch.setattr(tarfile.TarFile, "makefile", fill_the_disk)
    with pytest.raises(UserError, match=r"No space left on device\); free some space"):
        locate(write(tmp_path / TARBALL, INNER), store)
    assert leftovers(store) == []


def test_a_download_follows_redirects_and_shows_progress_on_standard_error(server, store, capsys):
    root = download(store, server.url.replace("caltech-101.zip", "moved"), MD5)
    assert class_names(root) == CLASSES
    output = capsys.readouterr()
    assert output.out == ""
    assert "Downloading Caltech-101" in output.err


def test_the_server_is_asked_only_once(server, store):
    with ThreadPoolExecutor(2) as pool:
        roots = set(pool.map(lambda _: download(store, server.url, MD5), range(2)))
    assert roots == {download(store, server.url, MD5)}
    assert server.requests == 2


def test_an_archive_given_earlier_spares_the_download(server, tmp_path, store):
    root = locate(write(tmp_path / "caltech-101.zip", OUTER), store)
    assert download(store, server.url, MD5) == root
    assert server.requests == 0


def assert_unavailable(store, url, reason, md5=MD5):
    with pytest.raises(Unavailable, match=reason) as raised:
        download(store, url, md5)
    assert len(str(raised.value).replace(str(store), "")) < 100
    assert leftovers(store) == []


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"status": 403}, "HTTP 403"),
        ({"status": 503}, "HTTP 503"),
        ({"content_type": "text/html; charset=utf-8", "body": b"<p>Sign in</p>"}, "wrong checksum"),
        ({"body": OUTER[::-1]}, "wrong checksum"),
        ({"body": OUTER[:-100], "missing_bytes": 100}, "stopped part of the way"),
    ],
)
def test_a_faulty_server_is_explained_and_can_be_tried_again(server, store, fault, reason):
    healthy = {name: getattr(server, name) for name in fault}
    vars(server).update(fault)
    assert_unavailable(store, server.url, reason)
    vars(server).update(healthy)
    assert class_names(download(store, server.url, MD5)) == CLASSES


def test_passing_faults_are_tried_again(server, store):
    server.statuses = [503, 503, None]  # None hangs up
    assert class_names(download(store, server.url, MD5)) == CLASSES
    assert server.requests == 4


def test_a_stalled_download_is_given_up(server, store, impatient, finished):
    server.missing_bytes, server.stall_until = 100, finished
    assert_unavailable(store, server.url, "stopped part of the way")


def test_a_server_that_never_answers_is_given_up(store, impatient):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert_unavailable(
            store, f"http://127.0.0.1:{silent.getsockname()[1]}", "could not be reached"
        )


def test_a_refused_connection_is_explained(server, store, monkeypatch):
    def refuse(*_):
        raise ConnectionRefusedError

    monkeypatch.setattr(socket.socket, "connect", refuse)
    assert_unavailable(store, server.url, "may be offline")


def test_a_full_disk_while_downloading_is_explained(server, store, monkeypatch):
    monkeypatch.setattr("pooch.core.shutil.move", fill_the_disk)
    assert_unavailable(store, server.url, "No space left")


def test_a_download_that_is_not_caltech101_is_explained(server, store):
    server.body = WRONG_FILES["other zip"]
    md5 = hashlib.md5(server.body).hexdigest()
    assert_unavailable(store, server.url, "not the Caltech-101 archive", md5)


def test_importing_loads_no_download_library():
    code = "import sys, explorer.data.datasets.caltech101; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"requests", "pooch", "filelock"} & set(loaded)
