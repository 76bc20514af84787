"""What the layouts of annotated pictures share: coco, voc, yolo and masks.

A layout reads its annotations into a `Collector`, one `Picture` at a time. The collector checks
the boxes and writes the pictures to a spool, from which each unit reads its own.
"""

#: The options that apply to all four.
OPTIONS = ("splits", "classes", "layout", "drawn_on", "encoding")
