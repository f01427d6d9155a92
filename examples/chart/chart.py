"""Prints a region's weekly sales, and draws them in chart.png."""

import argparse
import csv
import os
import struct
import sys
import zlib
from collections import Counter
from pathlib import Path

WIDTH, HEIGHT, MARGIN = 640, 320, 20
PAPER, BAR, AXIS = b"\xff\xff\xff", b"\x2b\x6c\xb0", b"\x44\x44\x44"


def weekly_sales(region):
    totals = Counter()
    with open(Path(__file__).with_name("sales.csv"), encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            row = {name.strip(): value.strip() for name, value in row.items()}
            if row["region"] == region:
                totals[row["week"]] += int(row["amount"])
    return sorted(totals.items())


def draw(amounts):
    """Returns rows of RGB pixels, with a bar for each amount."""
    rows = [bytearray(PAPER * WIDTH) for _ in range(HEIGHT)]

    def fill(left, right, top, bottom, colour):
        for row in rows[top:bottom]:
            row[3 * left : 3 * right] = colour * (right - left)

    floor, step = HEIGHT - MARGIN, (WIDTH - 2 * MARGIN) // len(amounts)
    for i, amount in enumerate(amounts):
        left, height = MARGIN + i * step, (floor - MARGIN) * amount // max(1, *amounts)
        fill(left + step // 8, left + step - step // 8, floor - height, floor, BAR)
    fill(MARGIN, WIDTH - MARGIN, floor, floor + 2, AXIS)
    return rows


def png(rows):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 2, 0, 0, 0)  # 8-bit RGB
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--region", required=True)
    parser.add_argument("--weeks", type=int, required=True)
    args = parser.parse_args()
    weeks = weekly_sales(args.region)[-args.weeks :]
    if not weeks:
        print(f"sales.csv has no sales in {args.region}; ask for another region")
        sys.exit(1)
    for week, amount in weeks:
        print(f"{week}  {amount:>6}")
    Path(os.environ.get("RELAY_OUTPUT_DIR", "."), "chart.png").write_bytes(png(draw([amount for _, amount in weeks])))


if __name__ == "__main__":
    main()
