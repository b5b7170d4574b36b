"""What each tick checks of the deployment itself."""

from idwarden.aws.directory import directory
from idwarden.coverage import gaps, settings_changes
from idwarden.coverage.intake import intake_hole
from idwarden.primitives.clock import HOUR
from idwarden.runtime import Runtime

_LONGEST_UPGRADE = 3 * HOUR  # the intake rule is the last to change, after every member's stack


def check_deployment(runtime: Runtime) -> None:
    deployments = []
    try:
        deployments = settings_changes.history(runtime)
    finally:  # the rule is checked whatever has become of the parameter
        upgrading = len(deployments) > 1 and runtime.clock.now() < deployments[-1].time + _LONGEST_UPGRADE
        hole = intake_hole(runtime.cloud, runtime.kinds.values(), upgrading=upgrading)
        gaps.note_intake(runtime, [hole] if hole else [])
    settings_changes.review(runtime, deployments, directory(runtime.cloud))
