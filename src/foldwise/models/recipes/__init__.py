"""Estimators as JSON that runs no code when it is read, so that a study can fit them again."""
