"""A study's files, their formats, and the seal that they keep."""
