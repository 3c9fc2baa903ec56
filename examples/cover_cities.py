"""The fewest sites that put every city within 300 km.

    python examples/cover_cities.py [CITIES.csv]

The file has the columns city (or name), latitude and longitude. By default it is foci's extract of GeoNames (CC BY
4.0).
"""

import csv
import sys
from importlib.resources import files
from pathlib import Path

import foci

path = Path(sys.argv[1]) if len(sys.argv) > 1 else files("foci") / "data/cities.csv"
with path.open(encoding="utf-8") as lines:
    rows = list(csv.DictReader(lines))
places = [(float(row["latitude"]), float(row["longitude"])) for row in rows]
cities = foci.Vectors(places, "haversine", ids=[row.get("city") or row["name"] for row in rows])

result = foci.cluster(cities, radius=300)
print(result)
busiest = result.sizes.argmax()
print(f"{result.k} sites cover all. The one at {result.center_ids[busiest]} serves {result.sizes[busiest]} cities.")
