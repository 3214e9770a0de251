"""Reading large logs inside DuckDB, which is many times quicker than in Python and gives the same rows.

A file is taken in blocks. A sample of each block shows its layout, and SQL reads the lines that fit it exactly, which
are called regular. Any other line, and any doubt, is left to the general reader in Python.
"""
