"""Writes report.json and stats.txt, for report_sums.test."""

import json
from pathlib import Path


def edge(source, sink, variable, carried=False):
    ends = {"source": {"statement": source, "variable": variable}, "sink": {"statement": sink}}
    return {"kind": "flow", "carried": carried, "direction": ["<" if carried else "="], **ends}


def loop(line, function, **more):
    return {"file": "a.c", "directory": "/none", "line": line, "function": function, **more}


first = {"text": "flow dependence on 'sum'", "remedy": "none"}
hot = {
    "written_in": "<u>hot",
    "obstacle": first,
    "obstacles": [first, {"text": "<u>second", "remedy": "none"}],
    "statements": [
        {"number": k, "text": "member" if k in (50, 60, 70) else "bystander"} for k in range(1, 101)
    ],
    "dependences": [
        edge(1, 2, "other", True),
        *(edge(k, k + 1, "t") for k in range(1, 100)),
        edge(50, 60, "t"),
        edge(60, 70, "t"),
        edge(70, 50, "sum", True),
    ],
}
loops = [
    loop(1, "main", obstacle=first),
    loop(2, "main", **hot),
    loop(2, "step", **hot),
    loop(3, "kernel", verdict="parallelized"),
]
Path("report.json").write_text(json.dumps({"version": 1, "loops": loops}))

lines = [
    "1: in main (gpu inside): 1 call, 900.0 ms, 700.0 ms alone; 1 on gpu; self 0.0 ms (0.0 alone)",
    (
        "1: in main (left sequential): 1 call, 900.0 ms, 700.0 ms alone; 1 sequential; "
        "self 100.0 ms (100.0 alone); 2 iterations"
    ),
    (
        "2: in main (left sequential): 10 calls, 200.0 ms, 200.0 ms alone; 10 sequential; "
        "self 200.0 ms (200.0 alone); 10000 iterations"
    ),
    (
        "2: in step (left sequential): 20 calls, 300.0 ms, 300.0 ms alone; 20 sequential; "
        "self 300.0 ms (300.0 alone); 20000 iterations"
    ),
    (
        "3: in kernel (gpu): 10 calls, 100.0 ms, 100.0 ms alone; 6 on gpu; 0 parallel; "
        "4 on cpu (too small); self 100.0 ms (100.0 alone)"
    ),
    "3: in kernel (doall): 4 calls, 200.0 ms, 0.0 ms alone; 4 parallel; self 200.0 ms (0.0 alone)",
]
runs = [(700, 7), (690, 7), (300, 8)]
Path("stats.txt").write_text(
    "".join(f"loopdep: a.c:{line}\n" for line in lines)
    + "".join(f"loopdep run: {time}.0 ms in process {process}\n" for time, process in runs)
)
