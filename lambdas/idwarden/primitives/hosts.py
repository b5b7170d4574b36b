"""Patterns for host names and issuer URLs, in which a wildcard cannot reach into somebody else's domain."""

from fnmatch import fnmatchcase


def host_matches(host: str, pattern: str) -> bool:
    """A wildcard stays within one label, except that a leading `*.` stands for any subdomain."""
    labels, wanted = host.lower().split("."), pattern.lower().split(".")
    if wanted[0] == "*" and len(labels) > len(wanted):
        labels = labels[-len(wanted) :]
    return len(labels) == len(wanted) and all(map(fnmatchcase, labels, wanted))


def issuer_matches(url: str, pattern: str) -> bool:
    host, _, path = url.partition("/")
    wanted_host, _, wanted_path = pattern.removeprefix("https://").partition("/")
    return host_matches(host, wanted_host) and fnmatchcase(path, wanted_path)
