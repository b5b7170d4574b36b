"""The checks of `idwarden doctor`, and how they are printed."""
