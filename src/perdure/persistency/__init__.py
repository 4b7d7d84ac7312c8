"""Persistency models: litmus tests, the engines that answer them, and what is built on those."""
