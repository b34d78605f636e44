"""Workarounds for upstream defects. Each states when it can go."""
