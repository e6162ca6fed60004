"""FFmpeg's filters, one to a graph."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import av
    from av.filter import Graph


def graph_of(like: av.VideoFrame, name: str, arguments: str) -> Graph:
    """A graph for frames of the same size and kind as `like`."""
    from av.filter import Graph

    graph = Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        f"video_size={like.width}x{like.height}:pix_fmt={like.format.name}:time_base=1/1000"
        f":colorspace={like.colorspace}:range={like.color_range}",
    )
    graph.link_nodes(source, graph.add(name, arguments), graph.add("buffersink")).configure()
    return graph
