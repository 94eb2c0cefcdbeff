"""The pages and tables that people are given."""
