"""A small set of vehicle pictures, drawn by seeded code, that needs no download."""

from explorer.data.datasets.sample.pictures import CLASSES, write_sample

__all__ = ["CLASSES", "write_sample"]
