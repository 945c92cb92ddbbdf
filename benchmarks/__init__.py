"""Timings and quality beside baselines and peers. Each `table_*.py` module yields the rows of one table."""
