"""`distrust`: opens a suspect period for a role, in each of some accounts."""

from typing import Any

from idwarden.aws.directory import directory
from idwarden.control.configuring import save_config
from idwarden.control.edits import blank_config
from idwarden.control.request import Refused, Request, wait_for_next_second
from idwarden.engine.read.roles import role_kind, role_resource
from idwarden.model import FieldChange
from idwarden.model.periods import Period
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime


def distrust(runtime: Runtime, request: Request) -> dict[str, Any]:
    """The period holds from now. The role's next look has the earlier calls judged again."""
    arguments, now = request.arguments, runtime.clock.now()
    if (kind := role_kind(runtime)) is None:
        raise Refused("This deployment does not watch roles. Add RoleTrust to its kinds setting.")
    if not arguments["since"] <= arguments.get("until", now) <= now:
        raise Refused("The period must begin before it ends, and neither may be in the future.")
    if strangers := set(arguments["accounts"]) - set(directory(runtime.cloud).covered(runtime.settings)):
        raise Refused(f"This deployment does not cover account {min(strangers)}.")
    period = Period(
        arguments["since"], arguments.get("until"), request.actor, arguments["reason"], arguments.get("session")
    )
    resources = [role_resource(kind, (account, arguments["role"])) for account in arguments["accounts"]]
    stored = runtime.configs.get(resources)
    for resource in resources:
        config = stored.get(resource) or blank_config(resource)
        periods = tuple(dict.fromkeys((*config.suspect, period)))
        save_config(runtime, request, replace(config, suspect=periods), FieldChange("suspect", None, str(period)))
    wait_for_next_second(runtime, now)
    return {"roles": resources}
