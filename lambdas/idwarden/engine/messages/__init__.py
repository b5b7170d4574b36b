"""The queue messages that start a look: events, follow-ups, and searches of CloudTrail's history."""
