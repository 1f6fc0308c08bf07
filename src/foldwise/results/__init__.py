"""The types of the two JSON values that a run leaves: its result, and the evidence behind its plots."""
