"""Writes Parquet files with pyarrow.

`parquet_files.py fixtures` writes orders.parquet and brotli.parquet beside this file.
`parquet_files.py upload CONNECTION_STRING` fills the container `lake` and prints a SAS for it.
"""

import io
import sys
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

CODECS = ["none", "snappy", "gzip", "zstd", "lz4"]

ORDERS = pa.table({
    "id": [1, 2, 3],
    "note, short": ['Zoë said "hi", twice', "two\r\nlines", None],
    "total": pa.array([Decimal("12.50"), Decimal("-0.05"), None], pa.decimal128(9, 2)),
    "due": [date(2026, 3, 1), date(1969, 12, 31), None],
    "paid": pa.array([1_772_355_600_123_456, -1_000_000, None], pa.timestamp("us", "UTC")),
    "lines": [[{"sku": "a", "on": date(2026, 1, 2)}, None], [], None],
})


def one(value, type):
    return pa.array([value, None], type)


TYPES = pa.table({
    "bool": one(True, pa.bool_()),
    "int8": one(-128, pa.int8()),
    "uint32": one(2**32 - 1, pa.uint32()),
    "int64": one(-(2**63), pa.int64()),
    "uint64": one(2**64 - 1, pa.uint64()),
    "float16": one(1.5, pa.float32()).cast(pa.float16()),
    "float32": one(0.1, pa.float32()),
    "floats": one([1e300, 2.0, float("nan"), float("-inf")], pa.list_(pa.float64())),
    "small": one(Decimal("-1.5"), pa.decimal128(4, 1)),
    "whole": one(Decimal(10**17), pa.decimal128(18, 0)),
    "huge": one(Decimal("-1234567890123456789012345678901234567890.0123456789"), pa.decimal256(50, 10)),
    "millis": one(1_001, pa.timestamp("ms", "Europe/Berlin")),
    "local": one(-1, pa.timestamp("ns")),
    "last": one(datetime(9999, 12, 31), pa.timestamp("us")),
    "time32": one(time(9, 30), pa.time32("ms")),
    "time64": one(86_399_999_999_999, pa.time64("ns")),
    "binary": one(b"\xff\x00", pa.binary()),
    "uuid": one(uuid.UUID(int=255).bytes, pa.uuid()),
    "category": one("a", pa.string()).dictionary_encode(),
    "nothing": pa.nulls(2),
    "map": one([(7, date(2026, 1, 2)), (8, None)], pa.map_(pa.int32(), pa.date32())),
    "grid": one([[1, None], [], None], pa.list_(pa.list_(pa.int8()))),
    "wrapped": one({"inner": {"a": "x", "b": [date(2026, 1, 2)]}}, None),
})


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, store_schema=False, **options)
    return file.getvalue()


def two_level_list():
    """A list as older Avro and Hive writers store it. pyarrow cannot, so this edits the Thrift footer."""
    table = pa.table({"days": pa.array([[1, 2], [], None], pa.list_(pa.field("element", pa.int32(), False)))})
    file = parquet(table)
    start = len(file) - 8 - int.from_bytes(file[-8:-4], "little")
    three_levels = b"\x35\x04\x18\x04list\x15\x02\x00" b"\x15\x02\x25\x00\x18\x07element\x00"
    footer = file[start:-8].replace(three_levels, b"\x15\x02\x25\x04\x18\x05array\x00")
    footer = footer.replace(b"\x19\x4c", b"\x19\x3c", 1)  # The schema has three elements now.
    file = file[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1"
    assert pq.ParquetFile(io.BytesIO(file)).schema.column(0).path == "days.array"
    assert pq.ParquetFile(io.BytesIO(file)).read().to_pylist() == table.to_pylist()
    return file


def fixtures():
    codecs = dict(zip(ORDERS.column_names, CODECS))
    (Path(__file__).parent / "orders.parquet").write_bytes(parquet(ORDERS, compression=codecs, row_group_size=2))
    (Path(__file__).parent / "brotli.parquet").write_bytes(parquet(ORDERS.select(["id"]), compression="brotli"))


def upload(connection_string):
    from azure.storage.blob import BlobServiceClient, generate_container_sas

    many = pa.table({"n": range(5_000), "text": [f"row {n % 100}" if n % 7 else None for n in range(5_000)]})
    spark = pa.table({"at": pa.array([1_772_355_600_123_456_789, -1], pa.timestamp("ns"))})
    files = {
        "orders.parquet": parquet(ORDERS),
        "2026 Q1/größe 日本+100%?#&=(1).parquet": parquet(ORDERS),
        "types.parquet": parquet(TYPES, store_decimal_as_integer=True),
        "spark.parquet": parquet(spark, use_deprecated_int96_timestamps=True),
        "spark-plain.parquet": parquet(spark, use_deprecated_int96_timestamps=True, use_dictionary=False),
        "two-level.parquet": two_level_list(),
        "empty.parquet": parquet(ORDERS.slice(0, 0)),
        "twins.parquet": parquet(pa.table([[1], [2]], names=["a", "a"])),
        "vast.parquet": parquet(pa.table({"text": ["x" * 100_000] * 200})),
    }
    for codec in CODECS:
        for pages in ["1.0", "2.0"]:
            sizes = {"row_group_size": 3_000, "data_page_size": 1_000}
            files[f"{codec}-{pages}.parquet"] = parquet(many, compression=codec, data_page_version=pages, **sizes)

    service = BlobServiceClient.from_connection_string(connection_string, api_version="2023-11-03")
    container = service.create_container("lake")
    for name, content in files.items():
        container.upload_blob(name, content)
    expiry = datetime.now(UTC) + timedelta(days=1)
    key = service.credential.account_key
    print(generate_container_sas(service.account_name, "lake", account_key=key, permission="r", expiry=expiry))


if __name__ == "__main__":
    {"fixtures": fixtures, "upload": upload}[sys.argv[1]](*sys.argv[2:])
