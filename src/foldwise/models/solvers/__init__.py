"""The numerical methods that several built-in models share."""
