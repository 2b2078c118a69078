"""Convert data that older releases stored. No other package knows their formats."""
