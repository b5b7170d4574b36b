"""`idwarden selftest`: tries on a scratch account what idwarden assumes of AWS."""
