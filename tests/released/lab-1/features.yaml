version: 1
features:
  log_totals:
    message: "till: log each total"
    neutral: true
    edits:
      - {path: services/till/app.py, before: "    return total\n", after: "    log(total)\n    return total\n"}
      - {path: runbooks/totals.md}
