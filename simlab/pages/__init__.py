"""Results as sections of words and tables, and those as HTML."""
