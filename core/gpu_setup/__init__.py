"""Set Up GPU: a Python environment with the build of torch that this machine needs."""
