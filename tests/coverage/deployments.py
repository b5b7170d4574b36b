"""Sandboxes whose functions have other settings than the shipped blueprint's, without another synth."""

import json
from dataclasses import replace

from idwarden.deployment.settings import DEPLOYMENT_PARAMETER, Settings
from idwarden.primitives.codec import decode, encode


def _changed(settings, changes):
    return json.dumps(encode(replace(decode(Settings, json.loads(settings)), **changes)))


def resettle(lab, **changes):
    """As a deployment with new settings does: the functions start cold, and the parameter changes."""
    lab.adjusted = lambda settings: _changed(settings, changes)
    for warm in lab.functions._warm.values():
        warm.clear()
    lab.settings = replace(lab.settings, **changes)
    lab.transport()(
        "ssm", "PutParameter", Name=DEPLOYMENT_PARAMETER, Value=json.dumps(encode(lab.settings)), Overwrite=True
    )


def ticks(lab, hours):
    for _ in range(hours):
        start = lab.clock.now()
        lab.functions.tick()
        lab.run(max(0, start + 3600 - lab.clock.now()))
