"""Exact records to text through Jinja2 templates, with provenance and freshness checks."""
