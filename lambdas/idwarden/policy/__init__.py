"""What applies to many resources at once (`Defaults`, `Waiver`, `Rule`), and reading any kind of document."""
