"""The formats of files. Each module has `matches` and `read`; `detection.FORMATS` lists them in order.

`documents/` holds the shapes of JSON that tools export, and `lines/` the dialects of text logs.
"""
