"""Running an agent's SQL: checked against an allow-list, on a copy of the data, in a process that can be killed."""
