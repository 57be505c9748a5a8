import numpy as np

from explorer.arrays import widened


def test_widening_gives_numpys_own_float32_for_every_float16():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(256, 256).T[::-1]
    expected = halves.astype(np.float32)
    for given in (halves, expected):
        widened(given, out=(out := np.empty(halves.shape, np.float32)))
        assert out.tobytes() == widened(given).tobytes() == expected.tobytes()
