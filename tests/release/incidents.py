"""A deployment with open incidents and ledgers, as a release left it. All of it is synthetic.

To store a release's sample, run this in a checkout of that release: python -m tests.release.incidents FILE
"""

import sys
from itertools import count
from pathlib import Path
from types import SimpleNamespace

from moto.moto_api._internal import mock_random

from idwarden_cli.sandbox import wire
from tests.lab import ADMIN_POLICY, DATA, DEPLOYERS, OAUTH, RESPONDERS, VIEW_ONLY, WEB, Lab

TRUSTING = {"trusted_deployers": DEPLOYERS, "break_glass_roles": RESPONDERS}
EVIL = "https://evil.example/cb"


def play(lab, *, deployed):
    """The same calls, at the same times and with the same IDs, whether or not a deployment hears of them."""
    start, seeds = lab.clock.now(), count()

    def at(minute, action, *arguments, **more):
        lab.run(start + 60 * minute - lab.clock.now())
        lab.random.seed(seed := next(seeds))
        mock_random.seed(seed)
        return action(*arguments, **more)

    group, guest = at(1, lab.principal, "Group", "operators"), at(2, lab.principal, "User", "guest")
    baselined, declared = at(3, lab.permission_set, "baselined"), at(4, lab.permission_set, "declared")
    at(5, baselined.attach, VIEW_ONLY, "deploy-sso")
    at(6, baselined.assign, group, WEB, "deploy-sso")
    at(7, baselined.assign, guest, WEB, type="USER")
    at(8, declared.assign, group, WEB, "deploy-sso")
    held, waiting, adopting = (at(minute, lab.client, **OAUTH) for minute in (9, 10, 11))
    stray, provider = at(12, lab.client), at(13, lab.provider, audiences=["base"])
    if deployed:
        lab.apply(
            {"kind": "Defaults", "name": "everything", "mode": "alert", "new_resources": "baseline", **TRUSTING},
            declared.document(
                "alert", managed_policies=[], assignments=[{"group": "operators", "accounts": [WEB]}]
            ),
            *(each.document(callback_urls=OAUTH["CallbackURLs"]) for each in (held, waiting, adopting)),
            provider.document("alert", audiences=["base"]),
        )
        lab.sweep()
    at(60, baselined.attach, ADMIN_POLICY)
    at(61, declared.assign, guest, DATA, type="USER")
    at(62, declared.assign, guest, WEB, type="USER")
    at(63, provider.add, "stray")
    at(64, held.save, "break-glass", CallbackURLs=OAUTH["CallbackURLs"][:1])
    at(65, stray.save, AccessTokenValidity=9)
    # These are still in their ledgers at the upgrade.
    at(120, waiting.save, CallbackURLs=[EVIL])
    at(121, adopting.save, "deploy-web", CallbackURLs=OAUTH["CallbackURLs"][:2])
    at(122, declared.attach, ADMIN_POLICY)
    at(125, lambda: None)
    return SimpleNamespace(baselined=baselined, held=held, waiting=waiting, adopting=adopting, guest=guest)


if __name__ == "__main__":
    world = Lab()
    play(world, deployed=True)
    sample = {
        "tables": {name: list(table.items.values()) for name, table in world.dynamodb.tables.items()},
        "messages": {
            name: [[each.visible_at, each.body] for each in queue.messages.values()]
            for name, queue in world.sqs.queues.items()
        },
    }
    Path(sys.argv[1]).write_bytes(wire.write_json(sample) + b"\n")
