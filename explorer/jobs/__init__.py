"""The queue, the worker, Dask, and plans with their estimates."""
