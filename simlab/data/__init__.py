"""Users' tables and formulas, turned into checked numbers."""
