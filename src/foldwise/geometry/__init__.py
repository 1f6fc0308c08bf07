"""Distances on the plane and the globe, hulls, grids, and the diagnostics that need only arrays."""
