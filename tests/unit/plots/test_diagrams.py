import numpy as np

from missingkit.plots.diagrams import draw_graph


def test_arrow_runs_from_the_source_box_to_the_target_box():
    ax = draw_graph({"source": (0, 0), "target": (2, 0)}, [("source", "target")])
    ax.figure.canvas.draw()

    source, target, edge = ax.texts
    arrow = edge.arrow_patch.get_window_extent()
    boxes = [node.get_bbox_patch().get_window_extent() for node in (source, target)]
    gaps = np.array([arrow.x0 - boxes[0].x1, boxes[1].x0 - arrow.x1])
    assert ((gaps > 0) & (gaps < 10)).all()
