"""Refits in, scores or errors out: in this process, on local workers or on Dask."""
