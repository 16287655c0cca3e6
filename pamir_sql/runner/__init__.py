"""A run from plan to finish: in this process, on local workers or on Dask."""
