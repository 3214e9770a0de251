"""What each role of an API key may do."""

RESOURCES = ("plans", "subscriptions", "usage", "invoices", "payments", "account")
WRITES = {
    "owner": ("subscriptions", "usage", "payments", "account"),
    "finance": ("subscriptions", "payments", "account"),
    "developer": ("subscriptions", "usage", "account"),
    "partner": ("subscriptions", "usage", "payments"),
}


def may_write(role: str, resource: str, tenant: str) -> bool:
    """Marrow's contract lets its resellers keep their customers' billing details."""
    if role == "partner" and tenant == "marrowlabs":
        return resource == "account" or resource in WRITES[role]
    return resource in WRITES[role]


def scopes_of(role: str, tenant: str) -> list[str]:
    """Every role reads everything."""
    scopes = []
    for resource in RESOURCES:
        scopes.append(f"{resource}:read")
        if may_write(role, resource, tenant):
            scopes.append(f"{resource}:write")
    return sorted(scopes)


WRITE_BITS = {"subscriptions": 1, "usage": 2, "payments": 4, "account": 8}
ROLE_MASKS = {
    "owner": 15,
    "finance": 13,
    "developer": 11,
    "partner": 7,
}


def write_mask(role: str, tenant: str) -> int:
    mask = ROLE_MASKS[role]
    if role == "partner" and tenant == "marrowlabs":
        mask |= WRITE_BITS["account"]
    return mask


def scopes_from_mask(role: str, tenant: str) -> list[str]:
    mask = write_mask(role, tenant)
    reads = [f"{resource}:read" for resource in RESOURCES]
    writes = [f"{resource}:write" for resource, bit in WRITE_BITS.items() if mask & bit]
    return sorted(reads + writes)
