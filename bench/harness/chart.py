"""A bar chart of one workload's images a second, as SVG."""

from html import escape

from harness.contender import Contender, Kind
from harness.results import Heat, Results, Row

SVG_WIDTH = 760
TITLE_HEIGHT = 64
ROW_HEIGHT = 28
BAR_HEIGHT = 18
BAR_LEFT = 200
BAR_WIDTH = 490
MARGIN = 16
STOKER_COLOUR = "#d9480f"
PEER_COLOUR = "#868e96"


def _svg_text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(words)}</text>'


def _svg_row(contender: Contender, row: Row, top: int, fastest: float) -> list[str]:
    baseline = top + BAR_HEIGHT - 4
    label = _svg_text(BAR_LEFT - 8, baseline, contender.title, ' text-anchor="end"')
    if row.error:
        return [label, _svg_text(BAR_LEFT, baseline, "did not run")]
    width = BAR_WIDTH * row.rate / fastest
    fill = STOKER_COLOUR if contender.kind is Kind.STOKER else PEER_COLOUR
    return [
        label,
        f'<rect x="{BAR_LEFT}" y="{top}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{fill}"/>',
        _svg_text(BAR_LEFT + width + 6, baseline, f"{row.rate:,.0f}"),
    ]


def svg(results: Results, heat: Heat) -> str:
    fastest = max((row.rate for row in heat.measured().values()), default=0)
    rows = heat.measured() | heat.failed()
    height = TITLE_HEIGHT + ROW_HEIGHT * len(rows) + MARGIN // 2
    subtitle = f"{heat.workload.title}, {results.cores} cores of {results.cpu}"
    size = f'width="{SVG_WIDTH}" height="{height}" viewBox="0 0 {SVG_WIDTH} {height}"'
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',  # legible on a dark page too
        _svg_text(MARGIN, 26, "Images a second", ' font-size="16" font-weight="bold"'),
        _svg_text(MARGIN, 46, subtitle),
    ]
    for index, (name, row) in enumerate(rows.items()):
        top = TITLE_HEIGHT + ROW_HEIGHT * index
        elements += _svg_row(results.contenders[name], row, top, fastest)
    return "\n".join([*elements, "</svg>", ""])
