"""Draws a comparison as bars, each workload scaled to its slowest runtime."""

from collections.abc import Mapping, Sequence

from bench.harness import format_ms

COLOURS = ["#0072b2", "#e69f00", "#999999", "#cc79a7"]
LEFT, BAR_WIDTH, BAR_HEIGHT, GAP = 110, 480, 15, 12


def render(runtimes: Sequence[str], times: Mapping[str, Sequence[float]]) -> str:
    """`times` has each workload's milliseconds, in the order of `runtimes`."""
    parts, y = [], GAP
    for workload, row in times.items():
        parts.append(f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">{workload}</text>')
        for runtime, colour, time in zip(runtimes, COLOURS, row, strict=False):
            width = BAR_WIDTH * time / max(row)
            label = f"{format_ms(time)} ms, {runtime}"
            parts += [
                f'<rect x="{LEFT}" y="{y}" width="{width:.0f}" height="13" fill="{colour}"/>',
                f'<text x="{LEFT + width + 6:.0f}" y="{y + 11}">{label}</text>',
            ]
            y += BAR_HEIGHT
        y += GAP
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{y}" '
        'font-family="sans-serif" font-size="12">\n'
        '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
