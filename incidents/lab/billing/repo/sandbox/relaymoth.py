"""Relaymoth's sandbox. It carries our webhooks and mail, and retries them itself."""

import re

from kit import Context, HttpError, Json, Request, Service

service = Service()

LANGUAGES = ("en", "de", "fr", "ja", "ar")
TEMPLATES = (
    "invoice",
    "credit-note",
    "payment-declined",
    "first-reminder",
    "second-reminder",
    "final-notice",
)


@service.route("POST", "/v1/webhooks")
async def deliver(ctx: Context, request: Request) -> Json:
    body = request.body
    if not str(body.get("url")).startswith("https://"):
        raise HttpError(400, "invalid_url")
    if not re.fullmatch("sha256=[0-9a-f]{64}|sha512=[0-9a-f]{128}", str(body.get("signature"))):
        raise HttpError(400, "invalid_signature")
    return {"queued": True}


@service.route("POST", "/v1/mail")
async def send(ctx: Context, request: Request) -> Json:
    body = request.body
    if body.get("template") not in TEMPLATES:
        raise HttpError(400, "unknown_template")
    if body.get("language") not in LANGUAGES:
        raise HttpError(400, "unsupported_language")
    if not all(isinstance(value, str) and value for value in body["fields"].values()):
        raise HttpError(400, "invalid_field")
    return {"queued": True}
