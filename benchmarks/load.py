"""Many visitors at once, then many photos, then the largest, against one server on loopback.

python -m benchmarks.load PHOTOS
"""

import io
import itertools
import random
import statistics
import threading
import time
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import httpx
from PIL import Image

from benchmarks.servers import Server, ask_over_http, running
from benchmarks.timing import QUESTIONS, photos_in, seconds
from qru.support.limits import MAX_PIXELS


def many_visitors(server: Server, photos: list[Path], clients: int, requests: int) -> None:
    cases = list(itertools.product(photos, QUESTIONS))
    with httpx.Client(base_url=server.url, timeout=120) as client:

        def ask(photo: Path, question: str) -> str:
            return ask_over_http(client, photo.name, photo.read_bytes(), question)

        alone = {case: ask(*case) for case in cases}
        single = statistics.median(seconds(ask, *case) for case in cases[:20])

        def timed(case: tuple[Path, str]) -> tuple[bool, float, float]:
            start = time.perf_counter()
            return ask(*case) == alone[case], time.perf_counter() - start, server.megabytes()

        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            replies = list(pool.map(timed, random.Random(0).choices(cases, k=requests)))
    rate = requests / (time.perf_counter() - start)
    equal, waits, memory = zip(*replies, strict=True)
    print(f"One client, a known photo, upload included: {1000 * single:.0f} ms")
    print(
        f"{clients} clients: {sum(equal)} of {requests} replies equal the one computed alone; "
        f"{rate:.0f} a second; median {statistics.median(waits):.2f} s, worst {max(waits):.2f} s; "
        f"peak {max(memory):.0f} MB of memory, {server.disk_megabytes():.0f} MB of disk",
        flush=True,
    )


def follow_ups_beside_new_photos(server: Server, photos: list[Path], clients: int) -> None:
    numbers, done, known = itertools.count(), threading.Event(), photos[0].read_bytes()
    with httpx.Client(base_url=server.url, timeout=120) as client:

        def send_new_photos() -> None:
            while not done.is_set():
                number = next(numbers)  # bytes after a JPEG's end make it a file not seen before
                content = photos[number % len(photos)].read_bytes() + str(number).encode()
                ask_over_http(client, "a.jpg", content, QUESTIONS[0])

        ask_over_http(client, "a.jpg", known, QUESTIONS[0])
        with ThreadPoolExecutor(clients) as pool:
            others = [pool.submit(send_new_photos) for _ in range(clients)]
            try:
                waits = [seconds(ask_over_http, client, "a.jpg", known, q) for q in QUESTIONS * 8]
            finally:
                done.set()
        for other in others:
            other.result()
    print(
        f"Follow-ups while {clients} clients send new photos: "
        f"median {1000 * statistics.median(waits):.0f} ms, worst {1000 * max(waits):.0f} ms",
        flush=True,
    )


def many_photos(server: Server, photos: list[Path], count: int) -> None:
    memory, waits = [], []
    with httpx.Client(base_url=server.url, timeout=120) as client:
        for number in range(count):
            image, buffer = Image.open(photos[number % len(photos)]), io.BytesIO()
            image.crop((1 + number // len(photos), 0, *image.size)).save(buffer, "JPEG")
            waits.append(seconds(ask_over_http, client, "a.jpg", buffer.getvalue(), QUESTIONS[0]))
            memory.append(server.megabytes())
    fifths = ", ".join(f"{memory[count * part // 5 - 1]:.0f}" for part in range(1, 6))
    print(
        f"{count} different photos: median {1000 * statistics.median(waits):.0f} ms; memory after "
        f"each fifth {fifths} MB; peak {max(memory):.0f} MB; "
        f"{server.disk_megabytes():.0f} MB of disk"
    )


def largest_photos(server: Server, photo: Path, clients: int) -> None:
    """WebP takes the most memory to decode."""
    side, buffer, memory = int(MAX_PIXELS**0.5), io.BytesIO(), []
    Image.open(photo).resize((side, side)).save(buffer, "WEBP", method=0)
    with httpx.Client(base_url=server.url, timeout=300) as client, ThreadPoolExecutor() as pool:
        files = (buffer.getvalue() + bytes(2 * number) for number in range(clients))
        asked = [pool.submit(ask_over_http, client, "a.webp", file, QUESTIONS[0]) for file in files]
        while wait(asked, timeout=0.01).not_done:
            memory.append(server.megabytes())
    replies = [request.result() for request in asked]
    print(
        f"{len(replies)} WebP files of {side**2 / 1e6:.0f} MP at once: peak {max(memory):.0f} MB, "
        f"and {server.megabytes():.0f} MB afterwards"
    )


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--different", type=int, default=500)
    options = parser.parse_args()
    with running("qru", "app") as started:
        many_visitors(started, photos_in(options.photos), options.clients, options.requests)
        follow_ups_beside_new_photos(started, photos_in(options.photos), options.clients)
        many_photos(started, photos_in(options.photos), options.different)
        largest_photos(started, photos_in(options.photos)[0], clients=4)
