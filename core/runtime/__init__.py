"""Where work runs: backends, threads, workers, and how it reports and ends."""
