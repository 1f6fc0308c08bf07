"""Everything that refits a model in order to examine a choice. Each module is one analysis."""
