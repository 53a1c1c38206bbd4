"""Interprets OpenQASM 3: what is known while reading is worked out, and the rest becomes instructions."""
