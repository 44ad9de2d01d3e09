"""Pairs that go round the pipeline, or through it in another form."""
