"""Draws an emulated terminal's screen as SVG."""
import itertools
import re
from xml.sax.saxutils import escape

WIDTH, HEIGHT, MARGIN = 9, 19, 12
DARK, LIGHT = ("#16181d", "#d8dade"), ("#ffffff", "#1c1e22")
EIGHT = {"red": "cd0000", "green": "00cd00", "brown": "cdcd00", "magenta": "cd00cd",
         "cyan": "00cdcd"}


def run_of(cells, column, line, theme):
    cell, x, y = cells[0], MARGIN + column * WIDTH, MARGIN + line * HEIGHT
    colour = theme[1] if cell.fg == "default" else "#" + EIGHT.get(cell.fg, cell.fg)
    ink = f'fill="{theme[0] if cell.reverse else colour}"' + ' opacity=".55"' * cell.italics
    across = f'x="{x}" width="{len(cells) * WIDTH}"'
    if cell.reverse:
        yield f'<rect {across} y="{y}" height="{HEIGHT}" fill="{colour}"/>'
    if cell.underscore:
        yield f'<rect {across} y="{y + HEIGHT - 2}" height="1" {ink}/>'
    text = "".join(each.data or " " for each in cells)
    for word in re.finditer("([▁-█])|[^ ▁-█]+", text):
        place = x + word.start() * WIDTH
        if word[1]:  # few fonts make a block fill its line
            height = HEIGHT * (ord(word[1]) - 0x2580) / 8
            yield (f'<rect x="{place}" y="{y + HEIGHT - height:g}" width="{WIDTH}" '
                   f'height="{height:g}" {ink}/>')
        else:
            yield (f'<text x="{place}" y="{y + 14}" textLength="{len(word[0]) * WIDTH}" {ink}'
                   + ' font-weight="bold"' * cell.bold + f'>{escape(word[0])}</text>')


def svg(screen, theme=DARK):
    size = (f'width="{screen.columns * WIDTH + 2 * MARGIN}" '
            f'height="{screen.lines * HEIGHT + 2 * MARGIN}"')
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} shape-rendering="crispEdges" '
             'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">',
             f'<rect {size} rx="6" fill="{theme[0]}"/>']
    for line in range(screen.lines):
        row = [screen.buffer[line][x] for x in range(screen.columns)]
        column = 0
        for _, cells in itertools.groupby(row, lambda cell: cell._replace(data="")):
            cells = list(cells)
            parts += run_of(cells, column, line, theme)
            column += len(cells)
    return "\n".join([*parts, "</svg>\n"])
