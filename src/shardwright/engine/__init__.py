"""The engine, which turns units of work into shards. It knows no dataset by name.

It works in three steps. Scan encodes each unit's examples into a spill file and an index. Order
sorts the index by rank: 16 bytes made from an example's key, usually its hash. Write copies the
records into shards in that order. Start reading at `split.SplitBuild`.
"""
