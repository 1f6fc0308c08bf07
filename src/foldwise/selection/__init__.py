"""Choosing among candidates, and the analyses that examine a choice."""
