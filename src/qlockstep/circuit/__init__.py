"""The internal circuit and observable types, and their readers."""
