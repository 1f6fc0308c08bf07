"""Counts that vary more than the chosen Poisson model allows."""

from collections.abc import Iterator

from foldwise.core.rounding import figure
from foldwise.findings.finding import Finding


def overdispersed(ratio: float | None) -> Iterator[Finding]:
    """The finding of overdispersion. `ratio` is the variance over Poisson's, if that is clearly above 1."""
    if ratio is not None:
        yield Finding(
            "overdispersion",
            f"The counts vary {figure(ratio, 1)} times as much about the fit as Poisson's model allows.",
            "Its predictions of the mean can still be used. To report effects, use negbin in place of "
            "poisson, with the same terms.",
            {"dispersion": ratio},
        )
