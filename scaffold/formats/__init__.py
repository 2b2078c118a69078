"""Parse, edit and merge text, with one merger for each file format."""
