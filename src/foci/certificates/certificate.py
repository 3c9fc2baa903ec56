"""What `certify` returns."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

from foci._support import archive
from foci._support.archive import field_of
from foci._support.arrays import Centers
from foci._support.tolerances import OPTIMAL_GAP
from foci.certificates.check.witnesses import Witness
from foci.problem.statement import Statement

KIND = "certificate"
_WITNESS = "witness/"


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """A proof that no clustering of this problem costs less than `lower_bound`. `foci.verify` rechecks it.

    `Result.certify` makes one, and `foci.load` reads a saved one.

    Attributes:
        lower_bound: What was proved, for the problem as posed.
        cost: The cost of the clustering that was certified.
        witness: The `kind` and the `arrays` from which anyone with the data can recompute the bound.
        problem: What was bounded: `objective`, `metric`, `k`, `n_rows`, `candidates` and `fixed`.
        centers: Site numbers, or coordinates if centres are free. They show that `cost` can be reached.

    Example:
        >>> shops = [0, 1, 2, 10, 11, 12]
        >>> certificate = foci.evaluate(shops, "kmedian", centers=[0, 3]).certify()
        >>> certificate.cost, certificate.lower_bound
        (6.0, 4.0)
        >>> certificate.verdict
        'no clustering is more than 33.4% cheaper'
    """

    lower_bound: float
    cost: float
    witness: Witness
    problem: Statement
    centers: Centers
    data_fingerprint: str
    weights_fingerprint: str

    @property
    def gap(self) -> float:
        """1 − lower_bound / cost: the most, as a share of the cost, that any other clustering could save."""
        return 1 - self.lower_bound / self.cost if self.cost else 0.0

    @property
    def optimal(self) -> bool:
        """Whether the bound meets the cost, to nine digits. Never for a cover: its count of centres has no bound."""
        return self.gap <= OPTIMAL_GAP and not self.problem.is_cover

    @property
    def verdict(self) -> str:
        """In words, with the gap rounded up."""
        if self.optimal:
            return "optimal"
        if not self.lower_bound > 0:
            return "nothing was proved in the time given"
        percent = Context(3, ROUND_CEILING).create_decimal(f"{100 * self.gap:.12g}")
        if self.problem.is_cover:
            radius = "no smaller radius" if self.gap <= OPTIMAL_GAP else f"a radius at most {percent:f}% smaller"
            return f"this many centres can reach {radius}; this bound says nothing of covers with fewer"
        return f"no clustering is more than {percent:f}% cheaper"

    def __repr__(self) -> str:
        return (
            f"Certificate for {self.problem}\n"
            f"  cost: {self.cost:,.10g}, lower bound: {self.lower_bound:,.10g}\n  {self.verdict}"
        )

    def save(self, path: archive.FilePath) -> None:
        """Write one versioned file, which `foci.load` reads and `foci.verify` checks.

        Args:
            path: Where to write. A file that is there is replaced only once the new one is whole.
        """
        archive.write(path, self.stored())

    def __reduce__(self) -> tuple[object, ...]:
        return archive.for_pickle(self.stored(for_pickle=True))

    def stored(self, for_pickle: bool = False) -> archive.Stored:
        fields = self.problem.fields() | {
            "lower_bound": self.lower_bound,
            "cost": self.cost,
            "witness": self.witness.kind,
            "data_fingerprint": self.data_fingerprint,
            "weights_fingerprint": self.weights_fingerprint,
        }
        witness = {_WITNESS + name: array for name, array in self.witness.arrays.items()}
        return archive.Stored(KIND, fields, self.problem.arrays(for_pickle) | {"centers": self.centers} | witness)

    @classmethod
    def restored(cls, stored: archive.Stored) -> "Certificate":
        fields, arrays = stored.fields, stored.arrays
        witness = {name.removeprefix(_WITNESS): array for name, array in arrays.items() if name.startswith(_WITNESS)}
        return cls(
            field_of(fields, "lower_bound", float),
            field_of(fields, "cost", float),
            Witness(field_of(fields, "witness", str), witness),
            Statement.restored(fields, arrays),
            arrays["centers"],
            field_of(fields, "data_fingerprint", str),
            field_of(fields, "weights_fingerprint", str),
        )
