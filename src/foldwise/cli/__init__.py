"""The `foldwise` command. Nothing heavy is imported until a command runs."""

from foldwise.cli.app import main, run

__all__ = ["main", "run"]
