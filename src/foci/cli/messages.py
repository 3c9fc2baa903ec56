"""The library's messages, reworded with the command's options and its counting of rows from 1."""

import re
import traceback
from collections.abc import Callable

_ARGUMENTS = "candidates|fixed|weights|radius|centers|labels|effort|threads|order|missing|metric"

_REWORDINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"Use Auto\(\), and certify\(\) its result", "Use --method auto with --certify"),
    (r"\bPTAS\((eps|[\d.e-]+)\)", "--method ptas"),
    (r"\bSwap\((\d+)\)", r"--method swap\1"),
    (r"\b(Auto|Exact|Gonzalez|Lloyd|PTAS|Swap)\b(?! them)(\(\))?", lambda match: f"--method {match[1].lower()}"),
    (r"\bLower p\b", "Swap fewer centres"),
    (r"\bRaise eps\b", "Raise --eps"),
    (r"`?\btime_limit\b`?", "--time-limit"),
    (r"\b(is_metric|packed)=True", lambda match: "--" + match[1].replace("_", "-")),
    (rf'\b({_ARGUMENTS})="(\w+)"', r"--\1 \2"),
    (r"\bradius=(\d+)", r"--radius \1"),
    (rf"`({_ARGUMENTS})`", r"--\1"),
    (r'the objective "(\w+)", not "(\w+)"', r"--objective \1, not \2"),
    (r"`predict`", "foci assign"),
    (r"pass numpy\.asarray\(data\), or for a \.npy file --in-memory", "pass --in-memory for a .npy file"),
    (r"For hamming or tanimoto use foci\.Bits, and for a function foci\.Items\.", "Bits take hamming or tanimoto."),
    (r"for presence X > 0, and for counts use Vectors", "and for counts --as vectors"),
    (r"(foci\.)?Bits\.from_table", "--as categories"),
    (r"(foci\.)?Matrix\.from_pairs|give the matrix as pairs", "--as pairs"),
    (r"\bD\[(\d+), (\d+)\]", lambda match: f"the entry ({int(match[1]) + 1}, {int(match[2]) + 1})"),
    (r"(\b[Rr]ow |, column )(\d+)\b", lambda match: f"{match[1]}{int(match[2]) + 1}"),
]


def in_command_words(message: str) -> str:
    """Quoted names are the user's own text, and stay as they are."""
    parts = re.split(r"((?<!\w)'[^']*'(?!\w))", message)
    for place in range(0, len(parts), 2):
        for pattern, replacement in _REWORDINGS:
            parts[place] = re.sub(pattern, replacement, parts[place])
    return "".join(parts)


def message_of(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
    if innermost.f_globals["__name__"].startswith("foci.cli"):
        return str(error)
    return in_command_words(str(error) or "Out of memory.")
