"""The console, the report and the post-mortem page, made from one set of views.

`scripts/` holds plain JavaScript modules and `styles/` plain CSS; `page.py` puts them into one file.
"""
