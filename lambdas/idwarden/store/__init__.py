"""The two DynamoDB tables. CONTRIBUTING.md describes their format."""
