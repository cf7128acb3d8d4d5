import subprocess
import sys

import pytest

from loregym import heap

# Every other block is freed, which leaves gaps that glibc does not give back by itself.
GAPS = """
from loregym import heap
heap.SLACK_BYTES = 50 * 2**20
blocks = [bytearray(b"x") * 100_000 for _ in range(2000)]
del blocks[::2]
before = heap._resident_bytes()
heap.trim_heap()
print((before - heap._resident_bytes()) / 2**20)
"""


@pytest.mark.skipif(not heap._has_glibc(), reason="needs glibc")
def test_the_gaps_in_the_heap_go_back_to_the_system():
    assert float(subprocess.check_output([sys.executable, "-c", GAPS])) > 70  # of 95 MB
