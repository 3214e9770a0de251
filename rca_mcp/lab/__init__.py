"""The lab: incidents that happen in real code, which runs on a virtual clock. See docs/lab.md."""
