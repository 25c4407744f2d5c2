"""Random data whose truth is known: streams, distributions, models and designs."""
