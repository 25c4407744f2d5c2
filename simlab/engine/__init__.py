"""Run a trial many times and measure what it returns."""
