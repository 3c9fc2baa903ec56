"""Pictures of results, drawn with Matplotlib. Each function draws on `ax`, or on a new figure, and returns the axes."""

from foci._support.extras import require

require("matplotlib", "Drawing", extra="plot")

from foci.plot.charts import clusters, profile, sweep  # noqa: E402

__all__ = ["clusters", "profile", "sweep"]
