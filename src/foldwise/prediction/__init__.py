"""The fitted model: its predictions, intervals, maps and scores for new rows."""
