"""Interleaved timing, and a table of ratios."""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

QUESTIONS = [
    "What is on the table?",
    "What color is the largest object?",
    "How many people are in the picture?",
    "Is it a sunny day?",
    "Where was this photo taken?",
]


def seconds(action: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def run_module(module: str, *arguments: object) -> None:
    words = [sys.executable, "-m", module, *map(str, arguments)]
    subprocess.run(words, check=True, capture_output=True)


def interleaved(
    cases: dict[str, Callable[[Any], object]], inputs: Iterable[Any]
) -> dict[str, float]:
    """Each case's median time. Every case runs on one input before any runs on the next."""
    times: dict[str, list[float]] = {name: [] for name in cases}
    for item in inputs:
        for name, case in cases.items():
            times[name].append(seconds(case, item))
    return {name: statistics.median(values) for name, values in times.items()}


def compare(case: str, ours: float, reference: str, theirs: float) -> None:
    ratio = f"{theirs / ours:.1f}x faster" if ours < theirs else f"{ours / theirs:.2f}x its time"
    print(f"| {case} | {_shown(ours)} | {reference} | {_shown(theirs)} | {ratio} |", flush=True)


def _shown(time: float) -> str:
    return f"{1000 * time:,.{int(time < 0.01)}f} ms"


def header() -> None:
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Case | QRU | Reference | Its time | Ratio |\n|---|---|---|---|---|", flush=True)


def photos_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.jpg"))
