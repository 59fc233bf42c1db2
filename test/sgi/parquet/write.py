"""Writes sgi:demo as Parquet, with the column types that the `datasets` library gives. It needs pyarrow."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
DEMO = HERE / "../../../task-set/sgi-demo"
IMAGES = pa.list_(pa.struct([("bytes", pa.binary()), ("path", pa.string())]))

for source in DEMO.glob("*.jsonl"):
    rows = [json.loads(line) for line in source.read_text(encoding="utf-8").splitlines()]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    if source.stem == "dry":
        columns["runtime"] = pa.array([0.5] * len(rows), pa.float32()).cast(pa.float16())
    if source.stem == "reasoning":
        images = [[{"bytes": (DEMO / path).read_bytes(), "path": None} for path in row["images"]] for row in rows]
        columns["images"] = columns["step_images"] = pa.array(images, IMAGES)
        columns["answer"] = pa.array(columns["answer"], pa.int32())
    pq.write_table(pa.table(columns), HERE / f"{source.stem}.parquet", row_group_size=1, write_statistics=False)
