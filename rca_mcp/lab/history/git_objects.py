"""The ids that git gives to a linear history, computed without git."""

import re
import unicodedata
from collections.abc import Iterable
from hashlib import sha1

from rca_mcp.importers.code.from_memory import MemoryCommit
from rca_mcp.lab.application import Files
from rca_mcp.snapshot.rows import Micros


def changed_paths(old: Files, new: Files) -> tuple[str, ...]:
    """The paths that were added, changed or removed, in order."""
    written = [path for path, text in new.items() if old.get(path) != text]
    return tuple(sorted([*written, *(old.keys() - new.keys())]))


def signature(author: str, domain: str, ts: Micros) -> str:
    """What follows `author` and `committer` in a commit."""
    plain = unicodedata.normalize("NFKD", author).encode("ascii", "ignore").decode().lower()
    mailbox = ".".join(re.findall(r"[a-z0-9-]+", plain.replace("'", ""))) or "dev"
    return f"{author} <{mailbox}@{domain}> {ts // 1_000_000} +0000"


class CommitChain:
    """Makes commits one after another, hashing only the files and folders that changed."""

    def __init__(self, domain: str) -> None:
        self.commits: list[MemoryCommit] = []
        self._domain = domain
        # By folder, which ends in a slash: its entries by name. A subfolder's name does too, as git sorts it so.
        self._folders: dict[str, dict[str, bytes]] = {"": {}}

    def add(self, ts: Micros, author: str, message: str, files: Files) -> MemoryCommit:
        """Appends a commit that holds a copy of `files`."""
        parents = self.commits[-1:]
        tree = self._tree(files, changed_paths(parents[0].files if parents else {}, files))
        signed = signature(author, self._domain, ts)
        lines = [f"tree {tree.hex()}", *(f"parent {parent.sha}" for parent in parents)]
        lines += [f"author {signed}", f"committer {signed}", "", message, ""]
        sha = _object_id("commit", "\n".join(lines).encode()).hex()
        self.commits.append(
            MemoryCommit(sha, ts, author, message, tuple(one.sha for one in parents), dict(files))
        )
        return self.commits[-1]

    def _tree(self, files: Files, changed: Iterable[str]) -> bytes:
        stale: set[str] = set()
        for path in changed:
            self._put(path, b"100644", _object_id("blob", files[path].encode()) if path in files else None)
            stale.update(path[: slash.end()] for slash in re.finditer("/", path))
        for folder in sorted(stale, reverse=True):
            self._put(folder, b"40000", self._folder_id(folder) if self._folders[folder] else None)
        return self._folder_id("")

    def _put(self, path: str, mode: bytes, object_id: bytes | None) -> None:
        cut = path.rfind("/", 0, -1) + 1
        entries, name = self._folders.setdefault(path[:cut], {}), path[cut:]
        if object_id:
            entries[name] = b"%b %b\0%b" % (mode, name.removesuffix("/").encode(), object_id)
        else:
            del entries[name]

    def _folder_id(self, folder: str) -> bytes:
        return _object_id("tree", b"".join(entry for _, entry in sorted(self._folders[folder].items())))


def _object_id(kind: str, content: bytes) -> bytes:
    return sha1(b"%b %d\0%b" % (kind.encode(), len(content), content), usedforsecurity=False).digest()
