"""From one column's cells to numbers, dates, flags or labels."""
