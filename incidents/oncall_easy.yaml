version: 1
suite: oncall
description: A small system, a clear signature and few risky commits.
difficulty: easy
