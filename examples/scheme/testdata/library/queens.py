import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor

count_queens = ctypes.CDLL(sys.argv[1]).count_queens
count_queens.argtypes, count_queens.restype = [ctypes.c_int64], ctypes.c_int64
FAILED = -(2**60)

with ThreadPoolExecutor() as pool:
    print(list(pool.map(count_queens, range(4, 9))), count_queens(-1) == FAILED)
