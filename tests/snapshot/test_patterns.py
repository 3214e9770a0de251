import random
import uuid

from rca_mcp.snapshot import Snapshot

TEMPLATES = {
    "took 12.5ms for order_991 from 10.0.3.7:5432": "took <*> for order_<*> from <*>",
    "request 550e8400-e29b-abcd-a716-446655440000 by kim.lee@example.com": "request <*> by <*>",
    "pod cart-7c9f8d6b5-xcqfx at commit deadbeef": "pod cart-<*> at commit <*>",
    '"GET /items/42?q=shoes&page=2 HTTP/1.1" 503': '"GET /items/<*>?<*> HTTP/1.1" 503',
    "upstream returned 502, p99 is 1200 on s3": "upstream returned 502, p99 is <*> on s3",
    "status=5000 drift=-3": "status=<*> drift=<*>",
    "expired on Tue Feb 16 09:21:15": "expired on <*>",
    "ids [  1, 2, 3]   done": "ids [<*>] done",
    "saved Route(id=7, stops=[a, b], via=Stop(n=c)) twice": "saved Route(<*>) twice",
    'sent {"to": "kim", "cc": {"a": 1}} again': "sent {<*>} again",
    "\nboom 7\n\tat a.B.c(B.java:1)": "boom <*>",
    "x" * 5_000: "x" * 300,
    None: "",
}


def templates_of(*batches):
    snapshot = Snapshot.in_memory()
    for batch in batches:
        snapshot.append("logs", {"message": batch})
    return snapshot.rows(
        "SELECT message, template, pattern_id FROM logs JOIN patterns USING (pattern_id) ORDER BY logs.rowid"
    )


def test_variables_are_blanked_and_what_happened_is_kept():
    assert [row[:2] for row in templates_of(list(TEMPLATES))] == list(TEMPLATES.items())


def test_lines_of_one_statement_share_a_pattern():
    draw = random.Random(1)
    lines = [
        f"job {uuid.UUID(int=draw.getrandbits(128))} sha {draw.getrandbits(32):08x} took {draw.uniform(-9, 9e3):.2f}s"
        for _ in range(5_000)
    ]
    assert {template for _, template, _ in templates_of(lines)} == {"job <*> sha <*> took <*>"}


def test_batches_of_any_size_give_the_same_patterns():
    lines = list(TEMPLATES) * 2
    assert templates_of(lines) == templates_of(lines[:3], lines[3:20], lines[20:])
