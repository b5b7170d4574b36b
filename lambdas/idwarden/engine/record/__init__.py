"""Record: the resource's next state, and the audit records and alerts of one look. Pure, but for new IDs."""
