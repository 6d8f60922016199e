"""The one record type that every reader yields and every writer takes."""

import pyarrow as pa

# Offsets count code points of `text`, end exclusive.
MENTION = pa.struct([("start", pa.int32()), ("end", pa.int32()), ("type", pa.string()), ("score", pa.float32())])
# A passage runs up to the line feed before the next one. `offset` is the file's own offset for it, as in BioC.
PASSAGE = pa.struct([("start", pa.int32()), ("section", pa.string()), ("offset", pa.int64())])

DOCUMENT, DELETION, REJECTED = "document", "deletion", "rejected"

RECORDS = pa.schema(
    [
        ("kind", pa.string()),  # DOCUMENT, DELETION or REJECTED
        ("id", pa.string()),
        ("text", pa.string()),  # never null in a document
        ("passages", pa.list_(PASSAGE)),  # null or empty where the format has none
        ("mentions", pa.list_(MENTION)),  # null where the file carries no annotation
        ("alternatives", pa.list_(MENTION)),  # null where there is no file of alternative spans
        ("version", pa.int32()),
        ("year", pa.int32()),
        ("language", pa.string()),
        ("retracted", pa.bool_()),
        ("licence", pa.string()),
        ("source", pa.string()),  # the file
        ("place", pa.string()),  # where in the file, in words: "line 12"
        ("position", pa.int64()),  # grows through the file, so (source, position) names a record
        ("revision", pa.string()),  # sorts an id's revisions, oldest first; null where the format has none
        ("notes", pa.list_(pa.string())),  # what was dropped or mended, one fixed phrase each; counted in summaries
        ("reason", pa.string()),  # why a record was rejected
    ]
)
