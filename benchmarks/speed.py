"""The headline workloads, each beside its peer and the limit of this machine.

It fails if two answers disagree or a ratio is below its floor. TAN needs R with bnlearn.
"""

import argparse
import sys
from itertools import chain
from pathlib import Path

import workloads
from matplotlib.figure import Figure
from timing import Machine, best_time, milliseconds, print_header, print_line, versions


def short(name: str) -> str:
    first, *details = name.replace("`", "").replace(" of 1,000,000 x 20", "").split(", ")
    telling = ("one row", "raw text", "4 decimals", "17 digits")
    return ", ".join([first, *(own for own in details if own in telling)])


def draw(results: list[tuple[workloads.Job, float, float]], path: Path) -> None:
    """From each job, with our ratio and the one that the limit would give."""
    figure = Figure((9, 6), dpi=110, layout="constrained")
    axes, (jobs, ratios, limits) = figure.subplots(), zip(*results, strict=True)
    places = range(len(jobs))
    bars = axes.barh(places, [ratio - 1 for ratio in ratios], left=1, height=0.65, color="#9ecae1")
    ends = axes.scatter(limits, places, 25, "#d55e00", marker="D")
    for place, ratio in zip(places, ratios, strict=True):
        axes.text(1.05, place, f"{ratio:.{int(ratio < 10)}f}", va="center", fontsize=9)
    names = [short(job.name) for job in jobs]
    axes.set(xscale="log", xlim=(1, 2e4), yticks=places, yticklabels=names)
    axes.set_xlabel("The peer's time over ours")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    labels = ["Measured", "At the machine's limit"]
    figure.legend([bars, ends], labels, loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path)


def main(genes: Path | None, corpus: Path | None, chart: Path | None) -> bool:
    machine, results, passed = Machine.measure(), [], True
    print(f"{versions()}\n\n{machine}")
    titles = "Peer (ms)", "Ours (ms)", "Ratio", "Floor", "Goal", "Limit (ms)", "Ours / limit"
    print_header("Workload", *titles, "Answers differ by")
    for job in chain(
        workloads.gaussians(),
        workloads.counting(),
        workloads.genes(genes),
        workloads.text(corpus),
        workloads.network(),
        workloads.tuning(),
        workloads.files(),
    ):
        theirs = best_time(job.peer) if callable(job.peer) else job.peer
        ours, limit = best_time(job.ours), machine.limit(job.n_bytes, job.n_operations)
        gap, ratio, (floor, goal) = job.gap(), theirs / ours, job.targets
        verdict = " BELOW THE FLOOR" * (ratio < floor) + " DISAGREE" * (not gap <= job.tolerance)
        passed &= not verdict
        times = milliseconds(theirs), milliseconds(ours), f"{ratio:.1f}{verdict}"
        distance = milliseconds(limit), f"{ours / limit:.1f}"
        print_line([job.name, *times, floor, goal, *distance, f"{gap:.0e}" if gap else 0])
        results.append((job, ratio, theirs / limit))
    if chart:
        draw(results, chart)
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=Path, help="a CSV of wide data with the class last")
    parser.add_argument("--corpus", type=Path, help="a CSV of `label` and one text column")
    parser.add_argument("--chart", type=Path, help="a picture to write")
    sys.exit(not main(**vars(parser.parse_args())))
