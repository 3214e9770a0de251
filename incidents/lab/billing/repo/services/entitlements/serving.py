"""What a tenant's product can honour today, whenever the grant was written."""

from kit import Json

SWITCHED_OFF = {
    "marrowlabs": ("sharing",),
}


def available(features: list[str], tenant: str) -> list[str]:
    switched_off = SWITCHED_OFF.get(tenant, ())
    return [name for name in features if name not in switched_off]


def workspace_size(projects: int | None, capacity: int) -> int | None:
    """Only Enterprise, which has no limit, gets more than one workspace."""
    if projects is not None and projects > capacity:
        return capacity
    return projects


def served(grant: Json, tenant: str, capacity: int) -> Json:
    return {
        **grant,
        "features": available(grant["features"], tenant),
        "projects": workspace_size(grant["projects"], capacity),
    }
