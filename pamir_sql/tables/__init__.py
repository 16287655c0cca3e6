"""A file or frame as typed columns. Nothing here knows what a loan is."""
