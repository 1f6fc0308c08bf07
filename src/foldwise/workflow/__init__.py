"""The steps of a run, in order: read, divide, plan, analyse and test."""
