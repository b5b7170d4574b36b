"""The two DynamoDB tables. docs/architecture.md describes their format."""
