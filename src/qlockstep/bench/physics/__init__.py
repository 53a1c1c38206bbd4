"""Photonic and neutral-atom programs: their description, their readers and their references."""
