"""The plain values that every layer shares, and the errors and limits that they raise."""
