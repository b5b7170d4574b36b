"""Runs many schedules, or replays one: python -m tests.simulation.run --seed 17"""

import argparse
import gc
import sys
from collections import Counter
from multiprocessing import Pool

from idwarden.primitives.clock import iso
from tests.simulation import guarantees, operations_checks, trust_checks
from tests.simulation.faults import Runaway
from tests.simulation.guarantees import Aftermath
from tests.simulation.operations import Operations
from tests.simulation.schedule import Schedule
from tests.simulation.trust import Trust

EDITS, OPERATIONS, TRUST = FAMILIES = range(3)  # by the seed's remainder
_FAMILIES = {
    EDITS: (Schedule, guarantees.CHECKS),
    OPERATIONS: (Operations, operations_checks.CHECKS),
    TRUST: (Trust, trust_checks.CHECKS),
}


def play(seed):
    family, checks = _FAMILIES[seed % len(FAMILIES)]
    try:
        run = Aftermath(family(seed).run())
    except Runaway as runaway:
        return seed, [("BOUNDED", str(runaway))], Counter(), 0
    counts = Counter(run.schedule.faults) + Counter(
        edits=sum(len(each.edits) for each in run.subjects),
        writes=sum(len(each.writes) for each in run.subjects),
    )
    found = [(name, violation) for name, check in checks.items() for violation in check(run)]
    return seed, found, counts, run.schedule.most_messages


def narrate(seed):
    run = Aftermath(_FAMILIES[seed % len(FAMILIES)][0](seed).run())
    for time, line in run.schedule.story:
        print(f"{iso(time)[11:]} {line}")
    print(f"Share of calls with a fault: {run.schedule.rate}")
    for record in () if run.subjects else run.records:
        found = [(each.code, each.details.get("held")) for each in record.findings]
        print(
            f"  {record.time[11:]} {record.kind} {record.outcome} {record.why} {record.trigger.event_name} {found}"
        )
    for subject in run.subjects:
        print(f"{subject.handle.resource}: {subject.mode}, {'guarded' if subject.guarded else 'nobody trusted'}")
        print(f"  baselined: {subject.baselined}, older: {subject.older}, contain_after: {subject.containing}")
        story = [
            (iso(edit.time), f"{edit.by} sets {edit.changed}; its event takes {edit.arrival - edit.time:.0f} s")
            for edit in subject.edits
        ]
        story += [
            (iso(write.time), f"idwarden writes {write.changed}, from a read at {iso(write.read_at)[11:]}")
            for write in subject.writes
        ]
        story += [
            (
                each.time,
                f"  {each.outcome}{' (alert)' if each.alert else ''} {each.trigger.type} "
                f"{[(f.code, f.live, f.details.get('held')) for f in each.findings]}",
            )
            for each in run.of(subject)
        ]
        for time, line in sorted(story, key=lambda pair: pair[0]):
            print(f"  {time[11:]} {line}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schedules", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seed", type=int, help="replay this one, and tell its story")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.schedules)
    if arguments.seed is not None:
        seeds = [arguments.seed]
        narrate(arguments.seed)
    totals, failed, most_messages = Counter(), 0, 0
    play(0)  # so that the workers inherit every import
    gc.freeze()
    gc.set_threshold(50_000)
    with Pool() as pool:
        for seed, found, counts, messages in pool.imap_unordered(play, seeds, chunksize=10):
            totals += counts
            failed, most_messages = failed + bool(found), max(most_messages, messages)
            for name, violation in found:
                print(f"seed {seed}: {name}: {violation}", flush=True)
    print(f"{len(seeds)} schedules, {failed} with a violation: {dict(sorted(totals.items()))}")
    print(f"At most {most_messages} of idwarden's own messages were queued at once.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
