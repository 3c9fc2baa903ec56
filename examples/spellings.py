"""The typical spellings among 20,000 mistyped names, under edit distance. It needs RapidFuzz."""

import random
from string import ascii_lowercase

from rapidfuzz.distance import Levenshtein

import foci

NAMES = ["albuquerque", "cincinnati", "massachusetts", "mississippi", "ouagadougou", "reykjavik", "schenectady"]
random.seed(0)


def mistyped(word: str) -> str:
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(word))
        word = word[:at] + random.choice(["", random.choice(ascii_lowercase)]) + word[at + random.randint(0, 1) :]
    return word


typed = [mistyped(random.choice(NAMES)) for _ in range(20_000)]
result = foci.cluster(foci.Items(typed, Levenshtein.distance, is_metric=True), len(NAMES))
print(result)
print("Typical spellings:", ", ".join(sorted(result.center_ids)))
print("'missisipi' is a form of", result.center_ids[result.predict(["missisipi"])[0]])
