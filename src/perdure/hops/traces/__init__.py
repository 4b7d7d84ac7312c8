"""Crash traces: recording them, and replaying them on the TLA+ and C machines."""
