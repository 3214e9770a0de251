"""Grading: a pure function of rubric, answer key and transcript."""
