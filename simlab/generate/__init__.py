"""Random data whose truth is known."""
