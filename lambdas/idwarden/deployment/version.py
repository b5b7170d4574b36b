"""The one place that has idwarden's version. The package takes it from here."""

VERSION = "0.3.0"
