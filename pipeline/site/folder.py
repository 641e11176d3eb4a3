"""The site's folder. A list in it names the files that publish wrote, and no other file is ever replaced or removed."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from pipeline.errors import LakeBusyError, PiplakeError
from pipeline.lake.layout import is_lake

RECORD = ".piplake-site"
_DRAFT = ".piplake-draft"
_SUBFOLDERS = ("packages", "signatures", "browse")
_OUR_KIND_OF_NAME = re.compile(rf"(?:(?:{'|'.join(_SUBFOLDERS)})/)?[\w-]+\.(?:html|json|js|css|svg)", re.ASCII)
# What git, GitHub Pages or a file system keeps in a folder that its owner calls empty.
_IGNORED = {".git", ".gitignore", ".gitkeep", ".nojekyll", "CNAME", ".DS_Store", "lost+found"}


class Folder:
    def __init__(self, path: Path, record: BinaryIO) -> None:
        self._path, self._record = str(path), record
        record.seek(0)
        self._earlier = set(filter(_OUR_KIND_OF_NAME.fullmatch, record.read().decode(errors="replace").split()))
        self._names: list[str] = []
        self.written = self.unchanged = self.removed = 0
        self.in_the_way: list[str] = []

    def put(self, name: str, text: str) -> None:
        content, target = text.encode(), f"{self._path}/{name}"
        if name in self._earlier:
            self._earlier.remove(name)
            is_as_wanted = _content(target) == content
        elif os.path.lexists(target):
            self.in_the_way.append(name)
            return
        else:
            # Before the file, so that a run that is killed leaves none which the next would take for a stranger's.
            self._record.write(f"\n{name}\n".encode())
            is_as_wanted = False
        self._names.append(name)
        if is_as_wanted:
            self.unchanged += 1
        else:
            self._replace(target, content)
            self.written += 1

    def finish(self) -> None:
        """Removes the files of earlier runs that this one did not put."""
        for name in self._earlier:
            if (stale := Path(self._path, name)).is_file():
                stale.unlink()
                self.removed += 1
        record = "".join(f"{name}\n" for name in sorted(self._names)).encode()
        if _content(f"{self._path}/{RECORD}") != record:
            self._replace(f"{self._path}/{RECORD}", record)

    def _replace(self, target: str, content: bytes) -> None:
        """In one step, as a web server may be reading."""
        draft = f"{self._path}/{_DRAFT}"
        with open(draft, "xb") as file:
            file.write(content)
        os.replace(draft, target)


@contextmanager
def open_folder(path: Path) -> Iterator[Folder]:
    _require_site_or_empty(path)
    path.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        lock = os.open(path, os.O_RDONLY)
        stack.callback(os.close, lock)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LakeBusyError(f"another run is publishing to {path}\nNothing was written. Wait for it.") from None
        record = stack.enter_context((path / RECORD).open("a+b", buffering=0))
        (path / _DRAFT).unlink(missing_ok=True)
        stack.callback((path / _DRAFT).unlink, missing_ok=True)
        for name in _SUBFOLDERS:
            (path / name).mkdir(exist_ok=True)
        yield Folder(path, record)


def _require_site_or_empty(path: Path) -> None:
    cure = "Nothing was written. Give a new or empty folder, or one that piplake publish wrote."
    if lake := next(filter(is_lake, (path.resolve() / RECORD).parents), None):
        raise PiplakeError(f"the site cannot be in the lake {lake}\n{cure}")
    if not os.path.lexists(path):
        return
    if not path.is_dir():
        raise PiplakeError(f"{path} is not a folder\n{cure}")
    if not (path / RECORD).is_file() and (others := set(os.listdir(path)) - _IGNORED):
        raise PiplakeError(f"{path} holds something else, such as {min(others)}\n{cure}")
    for name in (RECORD, *_SUBFOLDERS):
        if (path / name).is_symlink():
            raise PiplakeError(f"{path / name} is a link, which could lead out of the site\nNothing was written.")


def _content(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except FileNotFoundError:
        return None
