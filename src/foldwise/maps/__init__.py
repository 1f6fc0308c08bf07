"""What maps are made from and for: raster layers, their values at points, the domain, and GeoTIFFs."""
