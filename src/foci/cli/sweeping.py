"""`foci sweep`: cluster at many k, and deliver the one that is picked."""

import json
import re
from pathlib import Path

import foci
from foci._support.text import listed
from foci._support.threads import checked_threads
from foci.api.sweeping import MOST_KS
from foci.cli import runs, summary
from foci.cli.answer import Answer
from foci.cli.files.options import ReadOptions
from foci.cli.files.source import Source
from foci.cli.files.workspace import open_workspace
from foci.cli.options import Outputs, SweepSearch

SUGGESTED = "suggested"


def sweep(file: Path, reading: ReadOptions, search: SweepSearch, outputs: Outputs) -> None:
    ks = _ks(search.ks)
    method = runs.method_named(search.method, search.effort, search.eps)
    _check_pick(search.pick, ks, outputs)
    runs.check_request(outputs, [file, reading.weights, search.candidates, search.fixed])
    with open_workspace(checked_threads(search.threads)) as workspace, runs.noting_warnings() as notes:
        source = Source(file, reading, workspace)
        placement = runs.read_problem(source, search.candidates, search.fixed, {})
        swept = foci.sweep(
            placement.dataset.space, ks, search.objective, method=method, seed=search.seed,
            time_limit=search.time_limit, threads=search.threads, **placement.arguments(),
        )  # fmt: skip
        k = swept.suggested if search.pick in (None, SUGGESTED) else int(search.pick)
        answer = Answer(source, placement, swept[k or ks[-1]], notes, sweep=swept)
        if search.pick and k:
            runs.deliver(answer, outputs, search.threads)
            return
        if outputs.report:
            from foci.cli.report import write_sweep_report

            write_sweep_report(outputs.report, answer)
        if outputs.as_json:
            print(json.dumps({**summary.problem_json(answer), **summary.sweep_json(swept)}, allow_nan=False))
        else:
            summary.print_sweep(answer, [outputs.report] if outputs.report else [])
        if search.pick:
            unmet = listed(["--pick", *_about_one_k(outputs)])
            raise ValueError(f"No k is suggested, so nothing was done for {unmet}. Name one with --pick K.")


def _ks(text: str) -> list[int]:
    ks: set[int] = set()
    for part in text.split(","):
        ends = re.fullmatch(r"\s*(\d{1,10})\s*(?:-\s*(\d{1,10})\s*)?", part)
        if not ends or not 1 <= int(ends[1]) <= int(ends[2] or ends[1]):
            raise ValueError(f"-k takes numbers and ranges from 1 up, such as 2-20 or 5,10,20, not {part!r}.")
        ks.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1)[: MOST_KS + 1])
        if len(ks) > MOST_KS:
            raise ValueError(f"-k names more than {MOST_KS:,} values. List fewer, such as 10,100,1000.")
    return sorted(ks)


def _about_one_k(outputs: Outputs) -> list[str]:
    options = [option for option in outputs.files() if option != "--report"]
    return [*options, "--certify"] if outputs.certify else options


def _check_pick(pick: str | None, ks: list[int], outputs: Outputs) -> None:
    if pick is None:
        if options := _about_one_k(outputs):
            raise ValueError(f"{options[0]} is about one k. Name it with --pick K, or --pick {SUGGESTED}.")
    elif pick != SUGGESTED and not (pick.isdecimal() and int(pick) in ks):
        raise ValueError(f"--pick takes one of the values of -k, or '{SUGGESTED}', not {pick!r}.")
