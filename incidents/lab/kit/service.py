"""Routes, consumers and jobs. Each service has one `Service`, called `service`, in its `app.py`."""

import json
from collections.abc import Awaitable, Callable
from typing import TypeVar

from kit.context import Context
from kit.host import Host
from kit.http import HttpError, Json, Request, Response, UpstreamError

Handler = Callable[..., Awaitable[Json]]
Consumer = Callable[[Context, Json], Awaitable[None]]
Job = Callable[[Context], Awaitable[None]]
H = TypeVar("H", bound=Handler)


class Service:
    def __init__(self) -> None:
        self.routes: dict[tuple[str, int], list[tuple[str, list[str], Handler]]] = {}
        self.consumers: dict[str, Consumer] = {}
        self.jobs: dict[str, Job] = {}

    def route(self, method: str, template: str) -> Callable[[H], H]:
        """The handler takes the context, the request, and each `{name}` of the template by that name."""

        def register(handler: H) -> H:
            parts = template.split("/")
            self.routes.setdefault((method, len(parts)), []).append((template, parts, handler))
            return handler

        return register

    def consumer(self, topic: str) -> Callable[[Consumer], Consumer]:
        return lambda consumer: self.consumers.setdefault(topic, consumer)

    def job(self, name: str) -> Callable[[Job], Job]:
        """`deploy/system.toml` says when it runs."""
        return lambda job: self.jobs.setdefault(name, job)

    def match(self, method: str, path: str) -> tuple[str, Handler, dict[str, str]]:
        """The first route that fits: its template, its handler, and the values in the path."""
        given = path.split("/")
        for template, parts, handler in self.routes.get((method, len(given)), ()):
            values = {}
            for part, value in zip(parts, given, strict=True):
                if part.startswith("{"):
                    values[part[1:-1]] = value
                elif part != value:
                    break
            else:
                return template, handler, values
        return "unmatched", _not_found, {}

    async def handle(
        self, host: Host, request: Request, handler: Handler, values: dict[str, str]
    ) -> Response:
        ctx = Context(host, dict(request.headers))
        try:
            return Response(200, json.loads(json.dumps(await handler(ctx, request, **values))))
        except HttpError as error:
            return Response(error.status, {"error": error.code})
        except UpstreamError as error:
            ctx.log.error(f"call to {error.target} failed", upstream_status=error.status, reason=error.code)
            return Response(500, {"error": "upstream_failed"})
        except Exception as error:
            ctx.log.error("unhandled exception", error)
            return Response(500, {"error": "internal_error"})

    async def consume(self, host: Host, topic: str, message: str, headers: dict[str, str]) -> bool:
        """Whether the message was dealt with."""
        ctx = Context(host, dict(headers))
        try:
            await self.consumers[topic](ctx, json.loads(message))
        except Exception as error:
            ctx.log.error("message failed", error, topic=topic)
            return False
        return True

    async def run_job(self, host: Host, name: str) -> bool:
        """Whether the job ran to its end."""
        ctx = Context(host, {})
        try:
            await self.jobs[name](ctx)
        except Exception as error:
            ctx.log.error("job failed", error, job=name)
            return False
        return True


async def _not_found(ctx: Context, request: Request) -> Json:
    raise HttpError(404, "no_such_route")
