"""Formulas as R writes them. Their text is read into a tree of known operations, and is never run as code."""
