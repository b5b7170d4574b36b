"""What the functions share: their wiring, logs and metrics."""

import gc
import json
import os
import sys
from collections.abc import Callable, Mapping
from functools import cache
from typing import IO, Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics

from idwarden.aws.boto import BotoTransport
from idwarden.aws.calls import Transport
from idwarden.aws.cloud import Cloud
from idwarden.deployment.names import METRIC_NAMESPACE
from idwarden.deployment.settings import MEMBER_ROLE, READER_ROLE, Settings
from idwarden.primitives.clock import Clock, SystemClock
from idwarden.runtime import Runtime

Payload = dict[str, Any]


class Function:
    def __init__(
        self, name: str, environment: Mapping[str, str], transport: Transport, clock: Clock, output: IO[str]
    ) -> None:
        # Only the function that reconciles is trusted by the role that can write.
        role = MEMBER_ROLE if name == "reconcile" else READER_ROLE
        self.runtime = Runtime.remembering(Cloud(transport, clock, Settings.from_environment(environment), role))
        self.logger = Logger(service=f"idwarden-{name}", stream=output)
        self._output = output

    def invoke(self, handle: Callable[["Function", Payload], Any], event: Payload) -> Any:
        try:
            return handle(self, event)
        finally:
            self._publish_metrics()

    def _publish_metrics(self) -> None:
        counts = +self.runtime.counts
        self.runtime.counts.clear()
        if counts:
            metrics = EphemeralMetrics(namespace=METRIC_NAMESPACE, service="idwarden")
            for name, value in counts.items():
                metrics.add_metric(name, "Count", value)
            print(json.dumps(metrics.serialize_metric_set()), file=self._output)


def lambda_handler(name: str, handle: Callable[[Function, Payload], Any]) -> Callable[[Payload, Any], Any]:
    @cache
    def function() -> Function:
        # What has been imported lives as long as the process, so the collector need not walk it again.
        gc.freeze()
        return Function(name, os.environ, BotoTransport(), SystemClock(), sys.stdout)

    def handler(event: Payload, context: Any) -> Any:
        function().logger.append_keys(request_id=getattr(context, "aws_request_id", None))
        return function().invoke(handle, event)

    return handler
