"""Devirtualized memory (Haria 2019, chapter 5): scenarios and workloads on the C model."""
