"""Runs many schedules, or replays one: python -m tests.simulation.run --seed 17"""

import argparse
import sys
from collections import Counter
from multiprocessing import Pool

from idwarden.clock import iso
from tests.simulation.guarantees import Aftermath, violations
from tests.simulation.schedule import Schedule


def play(seed):
    schedule = Schedule(seed).run()
    counts = Counter(schedule.faults) + Counter(
        edits=sum(len(each.edits) for each in schedule.subjects),
        writes=sum(len(each.writes) for each in schedule.subjects),
    )
    return seed, violations(schedule), counts


def narrate(seed):
    run = Aftermath(Schedule(seed).run())
    print(f"Share of calls with a fault: {run.schedule.rate}")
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
    totals, failed = Counter(), 0
    with Pool() as pool:
        for seed, found, counts in pool.imap_unordered(play, seeds, chunksize=10):
            totals += counts
            failed += bool(found)
            for name, violation in found:
                print(f"seed {seed}: {name}: {violation}", flush=True)
    print(f"{len(seeds)} schedules, {failed} with a violation: {dict(sorted(totals.items()))}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
