"""Exports incidents as tasks for other evaluation harnesses, one folder for each.

A format is a module with a function `write(task)`, listed in `batch.FORMATS`. The files that are the same
in all its tasks are under `templates/`.
"""

from rca_mcp.exporters.batch import ExportOutcome, export, instances

__all__ = ["ExportOutcome", "export", "instances"]
