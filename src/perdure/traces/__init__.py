"""Behaviours of the TLA+ specs, and running the C code through them."""
