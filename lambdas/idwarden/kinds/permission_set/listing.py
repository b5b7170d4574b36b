"""A sweep's pages: first the sets, then the requests that failed or are still under way."""

import math
from typing import Any

from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import Instance, instance_of, name_for
from idwarden.kinds.exchange import Page
from idwarden.kinds.permission_set.async_requests import REQUESTS, describe
from idwarden.kinds.permission_set.fields import NAME
from idwarden.model import Cause, Change, Place, Trigger
from idwarden.model.values import MAIN_PART
from idwarden.primitives.clock import DAY, MINUTE, epoch

_LISTS = [None, *((type, status) for type in REQUESTS for status in ("FAILED", "IN_PROGRESS"))]


def list_page(cloud: Cloud, place: Place, cursor: Any, since: float) -> Page:
    if (instance := instance_of(cloud, place)) is None:
        return Page(())
    step, token = cursor or (0, None)
    params = {"InstanceArn": instance.arn, "MaxResults": 100, **({"NextToken": token} if token else {})}
    if (listed := _LISTS[step]) is None:
        reply = instance.api.call("ListPermissionSets", **params)
        names = filter(None, (name_for(cloud, instance, arn) for arn in reply.get("PermissionSets", ())))
        changes = [Change(NAME, place.resource(name), cloud.clock.now(), Trigger(Cause.SWEEP)) for name in names]
    else:
        type, status = listed
        reply = instance.api.call(f"List{REQUESTS[type].status}", Filter={"Status": status}, **params)
        # Sweeps overlap by a day, and each set knows which requests it has seen. Older history has been reported.
        oldest = max(since - DAY, cloud.memo.installed() - 15 * MINUTE)
        recent = [each for each in reply.get(REQUESTS[type].list_key, ()) if epoch(each["CreatedDate"]) >= oldest]
        changes = [change for each in recent if (change := _request(cloud, instance, place, type, each))]
    if reply.get("NextToken"):
        return Page(tuple(changes), [step, reply["NextToken"]])
    return Page(tuple(changes), [step + 1, None] if step + 1 < len(_LISTS) and since != math.inf else None)


def _request(cloud: Cloud, instance: Instance, place: Place, type: str, listed: dict[str, Any]) -> Change | None:
    token = f"{type}:{listed['RequestId']}"
    arn = (describe(instance, token) or {}).get("PermissionSetArn")
    if not (name := arn and name_for(cloud, instance, arn)):
        return None
    trigger = Trigger(Cause.SWEEP, REQUESTS[type].started_by)
    return Change(
        NAME,
        place.resource(name),
        epoch(listed["CreatedDate"]),
        trigger,
        parts=(MAIN_PART,),
        details={"request": token},
    )
