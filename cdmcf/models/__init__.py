"""The estimators, and what explains and opens them."""
