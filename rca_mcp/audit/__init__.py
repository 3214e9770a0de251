"""The audit: are a suite's incidents solvable, and do shortcuts fail on them?"""
