"""Random numbers inside a kernel, from a seed that the caller has drawn."""

from foci.kernels.compile import step


@step
def next_draw(draw: int) -> int:
    """Knuth's 64-bit linear congruential generator. Its low bits are poor, so callers shift them away."""
    return draw * 6364136223846793005 + 1442695040888963407
