"""How a table's resources are named: in an ID, in a document, and to the functions that read them."""

from collections.abc import Mapping, Sequence

from idwarden.aws.cloud import Api, Cloud
from idwarden.config.documents import ACCOUNT, REGION, Body, identifier
from idwarden.config.shapes import At, Shape
from idwarden.kinds.exchange import ReadRequest
from idwarden.model import GLOBAL, Place, path_of
from idwarden.primitives.frozen import frozen

ONLY_ONE = "instance"  # ends the ID of a kind that has one resource in a place


@frozen
class Address:
    """A resource or, with fewer `ids`, what contains it."""

    cloud: Cloud
    place: Place
    ids: tuple[str, ...] = ()  # in the order of the kind's identity
    request: ReadRequest = ReadRequest("")  # of a read: the changes that led to it, and what the last one found

    def api(self, service: str) -> Api:
        return self.cloud.api(service, self.place.account, self.place.region)

    def arn(self, service: str, path: str) -> str:
        region = "" if self.place.region == GLOBAL else self.place.region
        return f"arn:{self.cloud.settings.partition}:{service}:{region}:{self.place.account}:{path}"


@frozen
class Identity:
    kind: str
    segment: str
    keys: Mapping[str, Shape]  # that follow the account and the region. Only the last may hold a slash
    regional: bool

    @property
    def shapes(self) -> dict[str, Shape]:
        shapes = {"account": ACCOUNT, **({"region": REGION} if self.regional else {}), **self.keys}
        return {key: identifier(shape) for key, shape in shapes.items()}

    def resource_in(self, body: Body) -> str:
        place = Place(body["account"], body["region"] if self.regional else GLOBAL, self.segment)
        return self.resource_of(place, [body[key] for key in self.keys])

    def resource_of(self, place: Place, ids: Sequence[str]) -> str:
        return place.resource(*ids) if self.keys else place.resource(ONLY_ONE)

    def ids_of(self, resource: str) -> tuple[str, ...]:
        return tuple(path.split("/", len(self.keys) - 1)) if self.keys and (path := path_of(resource)) else ()

    def body_of(self, resource: str) -> Body:
        place, ids = Place.of(resource), dict(zip(self.keys, self.ids_of(resource), strict=True))
        return {
            "kind": self.kind,
            "account": place.account,
            **({"region": place.region} if self.regional else {}),
            **ids,
        }

    def are_valid(self, ids: Sequence[str]) -> bool:
        at = At()
        for shape, id in zip(self.keys.values(), ids, strict=False):
            shape.check(id, at)
        return not at.problems
