package main

// This service calls C, so only a build with cgo has it.

/*
#include <stdlib.h>
#include <unistd.h>
extern int compare(void *, void *);
*/
import "C"

import (
	"cmp"
	"unsafe"
)

func init() { services["foreign"] = foreign }

//export compare
func compare(p, q unsafe.Pointer) C.int { return C.int(cmp.Compare(*(*uint64)(p), *(*uint64)(q))) }

func foreign(n uint64) uint64 {
	const threads, count, blockedMicroseconds = 32, 16, 200
	return inParallel(threads, func(id uint64) (sum uint64) {
		numbers, random := make([]uint64, count), generator(id)
		for range n {
			for i := range numbers {
				numbers[i] = random.draw()
			}
			blocks := numbers[count-1]%8 == 0
			C.qsort(unsafe.Pointer(&numbers[0]), count, 8, (*[0]byte)(C.compare))
			sum += numbers[count/2]
			if blocks {
				C.usleep(blockedMicroseconds)
			}
		}
		return sum
	})
}
