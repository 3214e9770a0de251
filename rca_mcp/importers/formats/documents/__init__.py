"""The shapes of JSON that tools export. Each module has a `NAME`, `claims` and `read`.

`json_documents.SHAPES` lists them. It looks inside lists and wrappers such as `{"data": [...]}`, so most
shapes claim one record.
"""
