"""The fixed names of a deployment's resources. There is one deployment in an account."""

STATE_TABLE = "idwarden-state"
AUDIT_TABLE = "idwarden-audit"
BUS = "idwarden"
RELAY_FUNCTION = "idwarden-relay"

EVENT_QUEUE = "idwarden-events"
SWEEP_QUEUE = "idwarden-sweeps"
DELIVERY_QUEUE = "idwarden-deliveries"

ALERT_TOPIC = "idwarden-alerts"
ALARM_TOPIC = "idwarden-alarms"
EMAIL_TOPIC = "idwarden-email"

METRIC_NAMESPACE = "idwarden"


def chat_topic(route: str) -> str:
    """Amazon Q subscribes a channel to a whole topic, so each chat audience has its own."""
    return f"idwarden-chat-{route}"


def dead_letters(queue: str) -> str:
    return f"{queue}-dead"
