"""Frozen values for the thin client. A NamedTuple or a dataclass would double its start-up time."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar, Self, dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda base: base


# The default of a field that is a mapping.
NOTHING: dict[str, str] = {}


@dataclass_transform(frozen_default=True)
class Value:
    """Declared like a dataclass. The annotations must be real types, because the wire's codec reads them."""

    kinds: "ClassVar[dict[str, Any]]"
    _defaults: "ClassVar[dict[str, Any]]"

    def __init_subclass__(cls) -> None:
        cls.kinds = cls.__annotations__
        cls._defaults = {name: getattr(cls, name) for name in cls.kinds if hasattr(cls, name)}

    def __init__(self, *ordered: object, **named: object) -> None:
        given = dict(zip(self.kinds, ordered, strict=False), **named)
        vars(self).update(self._defaults, **given)
        if len(given) != len(ordered) + len(named) or vars(self).keys() != self.kinds.keys():
            raise TypeError(f"{type(self).__name__} takes {', '.join(self.kinds)}")

    def replace(self, **changes: object) -> "Self":
        return type(self)(**vars(self) | changes)

    def __setattr__(self, name: str, _: object) -> None:
        raise AttributeError(f"{name} is read-only")

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self.kinds)})"
