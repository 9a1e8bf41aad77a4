"""One offline HTML page, with its figures inside it and saved beside it."""

import base64
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from gpu_mdsfs.io.audit import audit_lines

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#666666"
_FORMATS = ("svg", "pdf")
# Users' text stays text: no mathematics between dollar signs. Figures stay editable, and the same on every run.
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gpu-mdsfs",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}

# Draws on a matplotlib figure, and sets its size.
Drawing = Callable[[Any, dict[str, Any]], None]


def figure_files(names: Iterable[str]) -> list[str]:
    return [f"figures/{name}.{suffix}" for name in names for suffix in _FORMATS]


def shortened(text: str, most: int = 24) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def write_page(
    folder: Path, template: str, result: dict[str, Any], drawings: dict[str, Drawing], **values: Any
) -> None:
    import jinja2
    from matplotlib import rc_context, rcParamsDefault
    from matplotlib.figure import Figure

    (folder / "figures").mkdir()
    images = {}
    with rc_context({**rcParamsDefault, **_STYLE}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, draw in drawings.items():
            figure = Figure(layout="constrained")
            draw(figure, result)
            figure.savefig(folder / f"figures/{name}.svg", metadata={"Date": None})
            figure.set_layout_engine("none")
            figure.savefig(folder / f"figures/{name}.pdf", metadata={"CreationDate": None})
            images[name] = (
                "data:image/svg+xml;base64," + base64.b64encode((folder / f"figures/{name}.svg").read_bytes()).decode()
            )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gpu_mdsfs.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["percent"] = "{:.1%}".format
    page = environment.get_template(template).render(
        result=result, images=images, audit=audit_lines(result["audit"]), **values
    )
    (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")
