"""The dialects of text logs. Each module has a `NAME` and `parse`; `text_log.DIALECTS` lists them in order."""
