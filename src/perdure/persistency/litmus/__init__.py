"""Litmus tests: text -> `syntax.Test` -> `question.Question` -> an engine -> `Outcomes`."""
