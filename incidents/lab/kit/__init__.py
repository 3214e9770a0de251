"""The framework that every service is built on."""

from kit.context import Context
from kit.http import HttpError, Json, Request, Response, UpstreamError
from kit.service import Service

__all__ = ["Context", "HttpError", "Json", "Request", "Response", "Service", "UpstreamError"]
