"""Simulation studies for papers: declared in a file, resumable, and ready to publish."""
