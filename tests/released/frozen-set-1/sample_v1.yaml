version: 1
description: "Two incidents, each with seeds of its own."
instances:
  - {"incident": "easy_disk_full", "seed": 3, "content_hash": "70da2d4784b45a39", "rubric": "triage", "rubric_revision": 1, "max_steps": 10}
  - {"incident": "easy_disk_full", "seed": 4, "content_hash": "630e36f1f6619911", "rubric": "triage", "rubric_revision": 1, "max_steps": 10}
  - {"incident": "oncall_easy", "seed": 9, "content_hash": "bc33582c98b7136d", "rubric": "oncall", "rubric_revision": 1, "max_steps": 15}
