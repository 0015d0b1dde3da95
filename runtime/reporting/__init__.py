"""The contents of a delegation report, and its forms: rows, text and a web page."""
