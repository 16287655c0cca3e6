"""Side-by-side measurements against the reference packages: `make bench`."""
