"""One module for each command.

`NAME.py` defines a Typer function called `command`, whose docstring is its help. A name that Python
reserves takes a trailing underscore (`import_.py`). Every module is imported for `rca-mcp --help`, so
heavy imports go inside the function.
"""
