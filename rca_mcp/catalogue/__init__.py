"""Finds an incident or a suite by its name or path, and opens the incident or an episode on it."""

from rca_mcp.catalogue.opening import MAX_SEED, load_incident, open_episode
from rca_mcp.catalogue.paths import frozen_set, key_file, lab_file, manifest_file
from rca_mcp.catalogue.suites import TIERS, CatalogueEntry, Instance, entries, instances, suite

__all__ = [
    "MAX_SEED",
    "TIERS",
    "CatalogueEntry",
    "Instance",
    "entries",
    "frozen_set",
    "instances",
    "key_file",
    "lab_file",
    "load_incident",
    "manifest_file",
    "open_episode",
    "suite",
]
