"""Crash-tests a C program. refimpl/crash holds the semantics; this builds, drives and reports."""
