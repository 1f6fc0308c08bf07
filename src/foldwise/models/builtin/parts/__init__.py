"""What several built-in models are made from: preprocessing, grid values and tests of size."""
