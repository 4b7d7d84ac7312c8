"""Checking the MOD library: its traces, and its agreement with the TLA+ spec."""
