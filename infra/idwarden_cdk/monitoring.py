"""Alarms and a dashboard. docs/runbook.md has an entry for each alarm."""

from aws_cdk import Duration
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from constructs import Construct

from idwarden.deployment import names
from idwarden_cdk.functions import Functions
from idwarden_cdk.messaging import Messaging

_PERIOD = Duration.minutes(5)


class Monitoring(Construct):
    def __init__(self, scope: Construct, id: str, messaging: Messaging, functions: Functions) -> None:
        super().__init__(scope, id)
        self._notify = actions.SnsAction(messaging.alarms)
        self.alarms: list[cloudwatch.Alarm] = []
        ages = {
            name: queue.metric_approximate_age_of_oldest_message(period=_PERIOD)
            for name, queue in messaging.queues.items()
        }
        errors = {name: function.metric_errors(period=_PERIOD) for name, function in functions.all.items()}
        bounced = {
            f"t{index}": topic.metric_number_of_notifications_failed(period=_PERIOD)
            for index, topic in enumerate(messaging.topics.values())
        }
        behind = functions.notify.metric("IteratorAge", statistic="Maximum", period=_PERIOD)

        for name, queue in messaging.dead_letters.items():
            self._alarm(
                f"dead-{name.removeprefix('idwarden-')}", queue.metric_approximate_number_of_messages_visible(), 1
            )
        # A follow-up may be delayed for 15 minutes, and a failed message stays hidden for 18.
        self._alarm("events-waiting", ages[names.EVENT_QUEUE], 1500)
        self._alarm("sweeps-waiting", ages[names.SWEEP_QUEUE], 4 * 3600)
        self._alarm("errors", _sum({**errors, "messages": _own("FailedMessages")}), 1)
        self._alarm("malformed-events", _own("MalformedEvents"), 1)
        self._alarm("sweep-unfinished", _own("StalledSweeps"), 1)
        self.silence = self._alarm(
            "sweep-silent", _own("Ticks").with_(period=Duration.hours(3)), 1, when_absent=True
        )
        # An alarm takes ten metrics at most.
        self._alarm(
            "alerts-undelivered", _sum({**dict(list(bounced.items())[:9]), "own": _own("DeliveryFailures")}), 1
        )
        self._alarm("alerts-late", behind, 600_000)

        graphs: dict[str, list[cloudwatch.IMetric]] = {
            "Alerts and restores": [_own("Alerts"), _own("Restores")],
            "Messages handled": [queue.metric_number_of_messages_deleted() for queue in messaging.queues.values()],
            "Age of the oldest message": [*ages.values()],
            "Errors": [*errors.values(), _own("FailedMessages"), _own("DeliveryFailures")],
        }
        widgets: list[cloudwatch.IWidget] = [
            cloudwatch.GraphWidget(title=title, left=metrics, width=12) for title, metrics in graphs.items()
        ]
        status = cloudwatch.AlarmStatusWidget(alarms=self.alarms, width=24, height=4)
        cloudwatch.Dashboard(self, "Dashboard", dashboard_name="idwarden", widgets=[[status], widgets])

    def _alarm(
        self, name: str, metric: cloudwatch.IMetric, threshold: int, *, when_absent: bool = False
    ) -> cloudwatch.Alarm:
        operator, missing = cloudwatch.ComparisonOperator, cloudwatch.TreatMissingData
        alarm = cloudwatch.Alarm(
            self,
            name,
            alarm_name=f"idwarden-{name}",
            alarm_description=f"See idwarden-{name} in idwarden's runbook, docs/runbook.md.",
            metric=metric,
            threshold=threshold,
            evaluation_periods=1,
            comparison_operator=operator.LESS_THAN_THRESHOLD
            if when_absent
            else operator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
            treat_missing_data=missing.BREACHING if when_absent else missing.NOT_BREACHING,
        )
        alarm.add_alarm_action(self._notify)
        self.alarms.append(alarm)
        return alarm


def _own(name: str) -> cloudwatch.Metric:
    return cloudwatch.Metric(
        namespace=names.METRIC_NAMESPACE,
        metric_name=name,
        dimensions_map={"service": "idwarden"},
        statistic="Sum",
        period=_PERIOD,
    )


def _sum(metrics: dict[str, cloudwatch.Metric]) -> cloudwatch.MathExpression:
    return cloudwatch.MathExpression(
        expression=f"SUM([{', '.join(metrics)}])", using_metrics=metrics, period=_PERIOD
    )
