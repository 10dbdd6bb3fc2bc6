"""The chart of accuracy against latency, as SVG."""

import math
from xml.sax.saxutils import escape

WIDTH, HEIGHT = 720, 400
LEFT, RIGHT, TOP, BOTTOM = 70, 680, 24, 340
INK, GRID, OURS, THEIRS = "#1f2933", "#e4e7eb", "#0b6bcb", "#7b8794"


def accuracy_against_latency(points: dict[str, tuple[float, float]]) -> str:
    """Each system's milliseconds and R@10. The first is drawn as ours."""
    powers = [math.log10(milliseconds) for milliseconds, _ in points.values()]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1

    def across(power: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (power - low) / (high - low), 1)

    def up(score: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * score, 1)

    shapes = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>']
    for power in range(low, high + 1):
        shapes.append(f'<path d="M{across(power)} {TOP}V{BOTTOM}" stroke="{GRID}"/>')
        shapes.append(_label(across(power), BOTTOM + 20, f"{10**power:,}"))
    for fifth in range(6):
        shapes.append(f'<path d="M{LEFT} {up(fifth / 5)}H{RIGHT}" stroke="{GRID}"/>')
        shapes.append(_label(LEFT - 10, up(fifth / 5) + 4, f"{fifth / 5:.1f}", "end"))
    shapes.append(_label((LEFT + RIGHT) / 2, HEIGHT - 16, "Search time at p50, ms (logarithmic)"))
    shapes.append(f'<g transform="rotate(-90)">{_label(-(TOP + BOTTOM) / 2, 24, "R@10 on the LoCoMo sample")}</g>')
    for index, (name, (milliseconds, score)) in enumerate(points.items()):
        x, y = across(math.log10(milliseconds)), up(score)
        shapes.append(f'<circle cx="{x}" cy="{y}" r="6" fill="{THEIRS if index else OURS}"/>')
        # Neighbours are labelled on opposite sides.
        shapes.append(_label(min(x, RIGHT - 40), y + (22 if index % 2 else -12), f"{name} {score:.2f}"))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])


def _label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}</text>'
