"""Small things that know nothing of idwarden: time, durations, text, and dataclasses as JSON."""
