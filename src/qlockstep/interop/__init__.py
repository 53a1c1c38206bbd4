"""Adapters for other libraries. Each module loads its library, so import the one that you need."""
