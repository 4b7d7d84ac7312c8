"""Perdure: what can a crash leave behind?"""
