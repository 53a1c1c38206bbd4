"""Makes frozen records quickly. Their own constructors take longer than a small circuit does."""

from collections.abc import Callable
from dataclasses import fields, make_dataclass
from typing import Any, TypeVar

_Record = TypeVar("_Record")


def maker(frozen: type[_Record], *first_fields: str) -> Callable[..., _Record]:
    """For a dataclass with slots. The function takes those fields by position, and then the others in their order."""
    names = dict.fromkeys([*first_fields, *(field.name for field in fields(frozen))])  # type: ignore[arg-type]
    draft_of = make_dataclass("Draft", list(names), slots=True, eq=False, repr=False, match_args=False)

    def make(*values: Any) -> _Record:
        # With the same slots, an object may change its class.
        record = draft_of(*values)
        record.__class__ = frozen
        return record  # type: ignore[no-any-return]

    return make
