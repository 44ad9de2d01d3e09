"""`meshkin batch`: one source onto many targets, resumable, on this machine or a Dask cluster."""
