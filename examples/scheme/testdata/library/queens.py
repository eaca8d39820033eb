import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor

library = ctypes.CDLL(sys.argv[1])
library.count_queens.argtypes, library.count_queens.restype = [ctypes.c_int64], ctypes.c_int64
library.scheme_error.restype = ctypes.c_char_p


def count_queens(size):
    count = library.count_queens(size)
    if error := library.scheme_error():
        raise ValueError(error.decode(errors="replace"))
    return count


try:
    count_queens(-1)
except ValueError as error:
    print(error, end="")

with ThreadPoolExecutor() as pool:
    print(list(pool.map(count_queens, range(4, 9))))

print("this thread still has its error:", library.scheme_error() is not None)
print(count_queens(4))
