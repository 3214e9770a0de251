"""The survey of an application: every slip is run once, ahead of time, and those of use are kept in `slips.json`.

A draw picks from it, and then proves its own incident. Run `python -m rca_mcp.lab.survey NAME` after any change
to an application or to the rules for slips.
"""
