"""Load and serialize the stored state of an install."""
