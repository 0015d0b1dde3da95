"""A report as text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from armlet.runtime.printing import printable
from armlet.runtime.report import NUMPY, DelegationReport
from armlet.runtime.reporting.rows import TensorReport


def summary(report: DelegationReport) -> str:
    lines = []
    passed_over = list(report.delegates)[:-1]  # one that took nothing, ahead of the last, is worth a line too
    for place in dict.fromkeys([*passed_over, *(node.runs_on for node in report.nodes)]):
        nodes = [node for node in report.nodes if node.runs_on == place]
        line = f"{place}: {len(nodes)} of {len(report.nodes)} nodes"
        count = sum(partition.delegate == place for partition in report.partitions)
        lines.append(f"{line}, in {counted(count, 'partition')}" if count else line)
        if place == NUMPY:
            lines += reason_lines((node.index, node.op, node.reason) for node in nodes)
    return "\n".join(lines + _subgraph_lines(report, summary))


def full_text(report: DelegationReport) -> str:
    described = [(name, text) for name, text in report.delegates.items() if text]
    return "\n".join([*_section("Delegates", _table(described)), _contents(report)])


def _contents(report: DelegationReport) -> str:
    partitions = [
        (
            part.delegate,
            counted(len(part.nodes), "node"),
            f"{share(part.work, report.work)} of the work",
            f"{part.input_bytes:,} bytes in",
            f"{part.output_bytes:,} bytes out",
            index_ranges(part.nodes),
        )
        for part in report.partitions
    ]
    lines = [
        *_section("Inputs", _table([tensor_cells(tensor) for tensor in report.inputs])),
        *_section("Outputs", _table([tensor_cells(tensor) for tensor in report.outputs])),
        f"Work   {report.work:,} multiply-accumulates (estimated), in {counted(len(report.nodes), 'node')}",
        f"Arena  {report.arena_bytes:,} bytes",
        *_section("Partitions", _table(partitions) or ["  none"]),
    ]
    for place in dict.fromkeys(node.runs_on for node in report.nodes):
        explained = [
            (node.index, node.op, node.reason) for node in report.nodes if node.runs_on == place and node.reason
        ]
        heading = f"On {place}, and why" if place == NUMPY or place in report.delegates else place.capitalize()
        lines += _section(heading, reason_lines(explained))
    return "\n".join(lines + _subgraph_lines(report, _contents))


def reason_lines(nodes: Iterable[tuple[int, str, str | None]]) -> list[str]:
    """From each node's index, op and reason. Nodes with the same op and reason share a line."""
    causes: dict[tuple[str, str | None], list[int]] = {}
    for index, op, reason in nodes:
        causes.setdefault((op, reason), []).append(index)
    return [printable(f"  {op} (node {index_ranges(found)}): {reason}") for (op, reason), found in causes.items()]


def tensor_cells(tensor: TensorReport) -> tuple[str, ...]:
    shape = "(shape known at run time)" if tensor.shape is None else str(list(tensor.shape))
    quantization = f"scale {tensor.scale:.6g}, zero point {tensor.zero_point}" if tensor.scale else ""
    return str(tensor.index), tensor.name, tensor.dtype, shape, quantization


def index_ranges(indices: Iterable[int]) -> str:
    """Such as "0-4, 7, 9-12"."""
    runs = ([index for _, index in run] for _, run in groupby(enumerate(sorted(indices)), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def share(part: int, whole: int) -> str:
    return f"{part / (whole or 1):.1%}"


def _section(heading: str, lines: list[str]) -> list[str]:
    return [heading, *lines] if lines else []


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _subgraph_lines(report: DelegationReport, describe: Callable[[DelegationReport], str]) -> list[str]:
    lines = []
    for index, part in report.subgraphs:
        lines += [f"subgraph {index}", *(f"  {line}" for line in describe(part).splitlines())]
    return lines
