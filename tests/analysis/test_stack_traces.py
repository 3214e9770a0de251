import json
import traceback
from random import Random

import pytest

from rca_mcp.analysis.stack_traces import find_exception, parse_stack_trace

# Each text, then: language, type, root cause's type and message, and the top application frame.
TRACES = {
    "python, with a log message above": (
        """Exception on /orders [POST]
Traceback (most recent call last):
  File "/opt/venv/lib/python3.11/site-packages/flask/app.py", line 1511, in wsgi_app
    response = self.full_dispatch_request()
  File "/srv/orders/app.py", line 18, in create
    pass
  File "/usr/lib/python3.11/socket.py", line 7, in connect
    raise
psycopg2.errors.QueryCanceled: canceling statement
CONTEXT: while locking""",
        ("python", "psycopg2.errors.QueryCanceled", "psycopg2.errors.QueryCanceled", "canceling statement"),
        ("/srv/orders/app.py", 18, "create"),
    ),
    "python, with the exception above": (
        "KeyError: 'id'\nTraceback (most recent call last):\n  File \"app/cart.py\", line 4, in load",
        ("python", "KeyError", "KeyError", "'id'"),
        ("app/cart.py", 4, "load"),
    ),
    "java": (
        """Request failed
org.springframework.dao.DataAccessException: could not run
\tat org.springframework.jdbc.Template.run(Template.java:70) ~[spring-jdbc.jar:6.1]
\tat com.shop.Cart$$SpringCGLIB$$0.load(<generated>)
\tat com.shop.Web.get(Web.java:9)
\tSuppressed: java.io.IOException: on close
\t\tat com.shop.Pool.close(Pool.java:3)
\tCaused by: java.lang.IllegalStateException: closed
\t\tat com.shop.Pool.check(Pool.java:5)
Caused by: java.net.ConnectException: Connection refused
\tat java.base/sun.nio.ch.Net.connect0(Native Method)
\tat java.base@17.0.2/java.net.Socket.connect(Socket.java:633)
\tat app//com.shop.CartRepo.load(CartRepo.kt:41)
\t... 12 more""",
        (
            "jvm",
            "org.springframework.dao.DataAccessException",
            "java.net.ConnectException",
            "Connection refused",
        ),
        ("CartRepo.kt", 41, "com.shop.CartRepo.load"),
    ),
    "logback, root cause first": (
        """java.lang.NullPointerException: null
\tat com.shop.A.a(A.java:1)
Wrapped by: com.shop.OrderFailed: no order
\tat com.shop.B.b(B.java:2)""",
        ("jvm", "com.shop.OrderFailed", "java.lang.NullPointerException", "null"),
        ("A.java", 1, "com.shop.A.a"),
    ),
    "java, uncaught": (
        'Exception in thread "main" java.lang.StackOverflowError\n at com.shop.A.a(A.java:1)',
        ("jvm", "java.lang.StackOverflowError", "java.lang.StackOverflowError", ""),
        ("A.java", 1, "com.shop.A.a"),
    ),
    "go, recovered by the server": (
        """http: panic serving 10.0.0.1:5123: runtime error: index out of range [3] with length 2
goroutine 34 [running]:
main.recoverer.func1()
\t/app/middleware.go:20 +0xbf
panic({0x6f2e40, 0xc0000b4018})
\t/usr/local/go/src/runtime/panic.go:770 +0x132
github.com/lib/pq.(*conn).query(0xc0001, {0x1, 0x2})
\t/go/pkg/mod/github.com/lib/pq@v1.10.9/conn.go:88 +0x1d
shop/cart.(*Store).Get(...)
\t/app/cart/store.go:42
created by net/http.(*Server).Serve in goroutine 1
\t/usr/local/go/src/net/http/server.go:3290 +0x4b4

goroutine 1 [IO wait]:
main.main()
\t/app/main.go:9 +0x1""",
        ("go", "panic", "panic", "runtime error: index out of range [3] with length 2"),
        ("/app/cart/store.go", 42, "shop/cart.(*Store).Get"),
    ),
    "go, an error with a stack": (
        "load cart: no rows\nshop/cart.Load\n\t/app/cart/load.go:12\nruntime.goexit\n\t/go/src/runtime/asm.s:1",
        ("go", None, None, "no rows"),
        ("/app/cart/load.go", 12, "shop/cart.Load"),
    ),
    "node": (
        """TypeError: fetch failed
    at node:internal/deps/undici/undici:12345:11
    at async charge (file:///app/src/pay.js:10:5)
    at Layer.handle [as handle_request] (/app/node_modules/express/lib/router/layer.js:95:5) {
  [cause]: Error: connect ECONNREFUSED 10.0.0.5:8080
      at TCPConnectWrap.afterConnect [as oncomplete] (node:net:1555:16) {
    errno: -111,
  }
}""",
        ("javascript", "TypeError", "Error", "connect ECONNREFUSED 10.0.0.5:8080"),
        ("/app/src/pay.js", 10, "charge"),
    ),
    ".NET": (
        """Unhandled exception. System.InvalidOperationException: Could not pay
 ---> System.Net.Sockets.SocketException (111): Connection refused
   at System.Net.Sockets.Socket.Connect(EndPoint remoteEP)
   at Shop.Pay.Client.<SendAsync>d__4.MoveNext() in C:\\src\\Pay\\Client.cs:line 48
--- End of stack trace from previous location ---
   --- End of inner exception stack trace ---
   at Shop.Program.Main(String[] args) in /src/Program.cs:line 33""",
        (
            "dotnet",
            "System.InvalidOperationException",
            "System.Net.Sockets.SocketException",
            "Connection refused",
        ),
        ("C:\\src\\Pay\\Client.cs", 48, "Shop.Pay.Client.SendAsync"),
    ),
    "ruby": (
        """/app/lib/pay.rb:9:in `rescue in charge': could not pay (Pay::Failed)
\tfrom /app/main.rb:3:in `<main>'
/usr/lib/ruby/3.1.0/socket.rb:64:in `connect': Connection refused (Errno::ECONNREFUSED)
\tfrom /app/lib/pay.rb:6:in 'Pay#charge'""",
        ("ruby", "Pay::Failed", "Errno::ECONNREFUSED", "Connection refused"),
        ("/app/lib/pay.rb", 6, "Pay#charge"),
    ),
    "rails": (
        """NoMethodError (undefined method `name' for nil):

actionpack (7.0.4) lib/action_controller/metal.rb:6:in `send_action'
app/controllers/carts_controller.rb:5:in `show'""",
        ("ruby", "NoMethodError", "NoMethodError", "undefined method `name' for nil"),
        ("app/controllers/carts_controller.rb", 5, "show"),
    ),
    "php": (
        """PHP Fatal error:  Uncaught PDOException: gone away in /www/vendor/db/Conn.php:70
Stack trace:
#0 /www/src/Cart.php(12): Db\\Conn->query('x')
#1 /www/index.php(3): App\\Cart->load()
#2 {main}

Next App\\CartError: no cart in /www/src/Cart.php:14
Stack trace:
#0 /www/index.php(3): App\\Cart->load()
#1 {main}
  thrown in /www/src/Cart.php on line 14""",
        ("php", "App\\CartError", "PDOException", "gone away"),
        ("/www/src/Cart.php", 12, "App\\Cart->load"),
    ),
    "laravel": (
        """no cart {"exception":"[object] (App\\\\CartError(code: 0): no cart at /www/app/Cart.php:14)
[stacktrace]
#0 {main}

[previous exception] [object] (PDOException(code: 2002): refused at /www/app/Db.php:70)
[stacktrace]
#0 [internal function]: App\\\\Db->open()
#1 {main}
"}""",
        ("php", "App\\CartError", "PDOException", "refused"),
        ("/www/app/Db.php", 70, "App\\Db->open"),
    ),
    "rust": (
        """thread 'tokio-runtime-worker' panicked at src/cart.rs:45:14:
called `Option::unwrap()` on a `None` value
stack backtrace:
   0: rust_begin_unwind
             at /rustc/abc/library/std/src/panicking.rs:645:5
   1: core::option::unwrap_failed
   2: shop::cart::load
             at ./src/cart.rs:45:14""",
        ("rust", "panic", "panic", "called `Option::unwrap()` on a `None` value"),
        ("./src/cart.rs", 45, "shop::cart::load"),
    ),
    "rust, before 1.73 and with no backtrace": (
        "thread 'main' panicked at 'explicit panic', src/main.rs:2:5",
        ("rust", "panic", "panic", "explicit panic"),
        ("src/main.rs", 2, None),
    ),
    "anyhow": (
        "Error: no config\n\nCaused by:\n    0: reading a.yaml\n    1: not found\n\nStack backtrace:\n   0: shop::run",
        ("rust", None, None, "not found"),
        (None, None, "shop::run"),
    ),
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("name", TRACES)
def test_type_root_cause_and_top_application_frame(name, ending):
    text, expected, frame = TRACES[name]
    trace = parse_stack_trace(text.replace("\n", ending))
    assert (trace.language, trace.type, trace.root_cause.type, trace.root_cause.message) == expected
    top = trace.app_frames[0]
    assert (top.file, top.line, top.function) == frame


def _decode():
    return json.loads("{")


def _wrap():
    try:
        _decode()
    except ValueError as error:
        raise LookupError("no cart") from error


def _group():
    try:
        _wrap()
    except LookupError as error:
        raise ExceptionGroup("tasks failed", [error, OSError("other")]) from None


@pytest.mark.parametrize(("run", "outer"), [(_wrap, []), (_group, ["ExceptionGroup"])])
def test_what_this_python_prints(run, outer):
    with pytest.raises((LookupError, ExceptionGroup)) as caught:
        run()
    trace = parse_stack_trace("".join(traceback.format_exception(caught.value)))
    assert [one.type for one in trace.chain] == [*outer, "LookupError", "json.decoder.JSONDecodeError"]
    assert [frame.function for frame in trace.app_frames[:2]] == ["_decode", "_wrap"]
    assert not trace.frames[0].in_app


@pytest.mark.parametrize(
    ("message", "attributes", "expected"),
    [
        ("failed", {"exc_info": TRACES["rails"][0]}, ("NoMethodError", "undefined method `name' for nil", 1)),
        ("failed", {"whatever": TRACES["java, uncaught"][0]}, ("java.lang.StackOverflowError", "", 1)),
        ("failed", {"exception.type": "OSError", "exception.message": "full"}, ("OSError", "full", 0)),
        ("failed", {"error": "get cart: dial tcp 1.2.3.4:80: i/o timeout"}, (None, "i/o timeout", 0)),
        ("failed", {"error": "a: b", "stacktrace": "main.run\n\t/app/main.go:3"}, (None, "b", 1)),
        (
            "failed",
            {"errorType": "Oops", "errorMessage": "no", "stackTrace": ["a.rb:1:in `x'", "b.rb:2:in `y'"]},
            ("Oops", "no", 2),
        ),
        ("retry: java.net.ConnectException: refused", {}, ("java.net.ConnectException", "refused", 0)),
        ("Exception on /x [POST]", {"error": None, "err": "<nil>", "exc_info": "NoneType: None"}, None),
        ("Error: it is late\n  at noon (or so)", {"error": True, "sql": "SELECT 1\nFROM a"}, None),
    ],
)
def test_the_exception_of_a_record(message, attributes, expected):
    found = find_exception(message, attributes)
    assert (
        found and (found.trace.type, found.trace.root_cause.message, len(found.trace.app_frames))
    ) == expected


def test_the_fingerprint_outlasts_a_deploy_but_tells_functions_and_types_apart():
    def fingerprint(release="a1", line=4, function="load", error="KeyError: 'alice'"):
        text = f'Traceback (most recent call last):\n  File "/{release}/cart.py", line {line}, in {function}\n{error}'
        return parse_stack_trace(text).fingerprint

    assert fingerprint() == fingerprint(release="b2", line=9, error="KeyError: bob")
    assert len({fingerprint(), fingerprint(function="save"), fingerprint(error="OSError")}) == 3


def test_cut_and_mixed_traces_never_raise():
    random = Random(1)
    lines = [line for text, _, _ in TRACES.values() for line in text.split("\n")]
    parsed = 0
    for _ in range(1500):
        start = random.randrange(len(lines))
        drawn = lines[start : start + random.randrange(9)] + random.sample(lines, random.randrange(4))
        text = "\n".join(line[: random.choice([None, None, None, random.randrange(40)])] for line in drawn)
        if found := find_exception(text, {}):
            parsed += 1
            assert found.trace.fingerprint[:2] == (found.trace.type, found.trace.chain[-1].type)
    assert parsed > 700


@pytest.mark.parametrize("name", ["python, with a log message above", "java, uncaught"])
def test_a_trace_whose_line_breaks_are_escaped_reads_as_the_plain_one(name):
    text = TRACES[name][0]
    escaped, plain = json.dumps(text)[1:-1], find_exception(text, {}).trace
    assert find_exception(escaped, {}).trace == find_exception("failed", {"detail": escaped}).trace == plain
