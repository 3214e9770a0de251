"""Reading what a snapshot says about its own data."""

from rca_mcp.snapshot.rows import NoteRow
from rca_mcp.snapshot.store import Snapshot


def read_notes(snapshot: Snapshot, *tables: str) -> list[NoteRow]:
    """The notes in the order written. Given `tables`, those on one of them and those on no table."""
    rows = snapshot.rows("SELECT source, table_name, kind, text FROM notes ORDER BY rowid")
    notes = [NoteRow(*row) for row in rows]
    return [note for note in notes if not tables or note.table_name in (None, *tables)]
