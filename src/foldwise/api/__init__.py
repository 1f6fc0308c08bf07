"""The objects that users call. They hold no statistics: each step is in `workflow`."""
