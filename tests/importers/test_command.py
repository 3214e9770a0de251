"""`rca-mcp import`, and `read_exports` behind `--incident FOLDER`."""

import gzip
import json
import signal
import subprocess
import sys
import tempfile
from datetime import datetime

import pytest

import rca_mcp
from rca_mcp.cli import main
from rca_mcp.importers import read_exports
from rca_mcp.importers.on_the_fly import IN_MEMORY_BYTES
from rca_mcp.snapshot import Snapshot

pytestmark = pytest.mark.slow

LOG = "".join(f"2026-03-14 12:0{minute}:00 ERROR pool exhausted after {minute}ms\n" for minute in range(5))
IMPORT = [sys.executable, "-m", "rca_mcp", "import"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "exports"
    folder.mkdir()
    (folder / "cart.log.1.gz").write_bytes(gzip.compress(f"banner\n{LOG}".encode()))
    (folder / "README.md").write_text("2026-03-14 12:00:00 it began\n")
    return folder


@pytest.fixture
def existing(folder, tmp_path):
    """A snapshot alone in its folder, which must stay as it is."""
    path = tmp_path / "out" / "a.duckdb"
    path.parent.mkdir()
    assert main(["import", str(folder), "-o", str(path)]) == 0
    before = path.read_bytes()
    yield path
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def query(path, sql):
    snapshot = Snapshot.open(path)
    try:
        return snapshot.rows(sql)
    finally:
        snapshot.close()


def test_the_summary_has_a_line_for_each_file(folder, tmp_path, capsys):
    assert main(["import", str(folder), "-o", str(tmp_path / "a.duckdb")]) == 0
    out = capsys.readouterr().out
    assert (
        "cart.log.1.gz: plain text, 5 logs, 2026-03-14 12:00:00 to 2026-03-14 12:04:00 UTC, 1 not understood"
        in out
    )
    assert "README.md: skipped" in out
    assert "5 records, 0 secrets masked" in out
    assert query(tmp_path / "a.duckdb", "SELECT name FROM services") == [("cart",)]


def test_options_fill_in_what_the_files_lack(folder, tmp_path, capsys):
    options = "--service web --time-zone europe/berlin --since 2026-03-14T12:01 --until 2026-03-14T11:03Z"
    assert (
        main(
            [
                "import",
                str(folder),
                "-o",
                str(tmp_path / "a"),
                *options.split(),
                "--onset",
                "2026-03-14 12:02",
                "--json",
            ]
        )
        == 0
    )
    summary = json.loads(capsys.readouterr().out)["files"][1]
    assert summary["tables"][0]["first"] == "2026-03-14T11:01:00.000000Z"
    assert "records outside the window, left out: 2" in summary["notes"]
    assert query(tmp_path / "a", "SELECT service, max(ts) FROM logs GROUP BY 1") == [
        ("web", datetime(2026, 3, 14, 11, 3))
    ]
    assert query(tmp_path / "a", "SELECT value FROM meta WHERE key = 'onset'") == [("2026-03-14T11:02:00Z",)]


def test_stdin_is_a_file_like_any_other(tmp_path):
    subprocess.run(
        [*IMPORT, "-", "-o", tmp_path / "a"],
        input=gzip.compress(LOG.encode()),
        check=True,
        capture_output=True,
    )
    assert query(tmp_path / "a", "SELECT count(*) FROM logs") == [(5,)]


def test_bad_input_is_one_line_and_harms_nothing(existing, folder, capsys):
    (folder / "z.csv").write_text("time,load\n01/02/2026 10:00,1\n")
    (folder / "z.zip").write_bytes(b"PK\x03\x04")
    causes = {
        (str(folder),): "z.csv: the date in '01/02/2026 10:00' is ambiguous",
        (str(folder / "z.zip"),): "cut off or damaged",
        ("nowhere",): "nowhere: no such file or folder",
        (): "no files to import",
        ("--time-zone", "Berlin"): "Europe/Berlin",
        ("--field", "when"): "ROLE=NAME",
        ("--onset", "noon"): "not a clear time",
        (str(folder), "-o", str(folder / "z.csv")): "exists and is not a snapshot",
    }
    for arguments, cause in causes.items():
        capsys.readouterr()
        assert main(["import", "-o", str(existing), *arguments]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_killed_import_leaves_the_old_snapshot(existing, name, capsys):
    with subprocess.Popen(
        [*IMPORT, "-", "-o", existing], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        # More than a pipe holds, so the write returns only once the import is under way.
        process.stdin.write(LOG.encode() * 5_000)
        process.send_signal(getattr(signal, name))
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0
    if name == "SIGKILL":
        assert len(list(existing.parent.iterdir())) == 2
        assert main(["import", "nowhere", "-o", str(existing)]) == 2


@posix_only
def test_a_full_disk_is_one_line_and_harms_nothing(existing, folder):
    limited = "import resource, sys; from rca_mcp.cli import main\n"
    limited += "resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2); sys.exit(main())"
    done = subprocess.run(
        [sys.executable, "-c", limited, "import", folder, "-o", existing], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr == f"rca-mcp: {existing}: not written: File too large; nothing was changed\n"


def test_a_folder_is_served_without_a_word_on_stdout_or_its_key_in_the_data(folder, capsys):
    (folder / "old.key.yaml").write_text("2026-03-14 12:00:00 the answer is cart\n")
    with rca_mcp.open_episode(folder) as episode:
        assert episode.call("run_sql", query="SELECT count(*) FROM logs").data["rows"] == [[5]]
    assert capsys.readouterr().out == ""


def test_a_large_folder_s_temporary_snapshot_goes_when_it_is_closed(folder, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    (folder / "dump.zip").write_bytes(b"PK\x03\x04".ljust(IN_MEMORY_BYTES))
    snapshot = read_exports(folder)
    assert snapshot.path.is_file()
    assert snapshot.rows("SELECT count(*) FROM logs") == [(5,)]
    snapshot.close()
    assert list((tmp_path / "temporary").iterdir()) == []
