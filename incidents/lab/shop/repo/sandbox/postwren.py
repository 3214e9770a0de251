"""Postwren's test mode. It sends nothing."""

import re

from kit import Context, HttpError, Json, Request, Service

service = Service()


@service.route("POST", "/messages")
async def send(ctx: Context, request: Request) -> Json:
    body = request.body
    for field in ("from", "to"):
        if not re.fullmatch(r"[a-z0-9._-]+@[a-z0-9.-]+", body.get(field) or ""):
            raise HttpError(422, f"{field}_invalid")
    if body.get("language") not in ("en", "de", "ja"):
        raise HttpError(422, "language_unknown")
    if not (body.get("key") and body.get("subject") and body.get("text")):
        raise HttpError(422, "message_incomplete")
    return {"queued": True}
