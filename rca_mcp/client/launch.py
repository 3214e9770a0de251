"""The command line that starts this installation's server."""

import sys


def server_command(**options: object) -> list[str]:
    """`rca-mcp serve` with `options`, as words that work from any folder and with any PATH.

    An option that is None or False is left out, and one that is True is a flag.
    """
    # -P keeps the client's working folder off the import path, where its yaml.py would shadow PyYAML.
    words = [sys.executable, "-P", "-m", "rca_mcp", "serve"]
    for name, value in options.items():
        if value is not None and value is not False:
            words += [f"--{name.replace('_', '-')}"] + ([] if value is True else [str(value)])
    return words
