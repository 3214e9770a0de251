"""Ids follow from the idempotency key, so a request that is sent twice finds its own rows."""

from hashlib import blake2b


def digest(*parts: str) -> str:
    joined = "\n".join(parts)
    return blake2b(joined.encode(), digest_size=7).hexdigest()


def derived_id(prefix: str, account: str, key: str) -> str:
    return f"{prefix}_{digest(prefix, account, key)}"


def placeholders(count: int) -> str:
    return ", ".join("?" * count)
