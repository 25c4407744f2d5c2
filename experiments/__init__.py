"""The built-in experiments. Each file is complete: copy one, and run it by its path."""
