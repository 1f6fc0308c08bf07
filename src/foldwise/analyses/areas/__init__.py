"""From a map to areas, means and totals. `estimates` corrects them, and `change` compares two maps."""
