// heap RATE BLOCKS FILE: keeps that many blocks of 16 KiB, and writes a heap profile.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
)

var kept [][]byte

//go:noinline
func fill(blocks int) {
	for i := 0; i < blocks; i++ {
		kept[i] = make([]byte, 1<<14)
	}
}

func main() {
	runtime.MemProfileRate, _ = strconv.Atoi(os.Args[1])
	blocks, _ := strconv.Atoi(os.Args[2])
	kept = make([][]byte, blocks)
	fill(blocks)
	runtime.GC()
	file, _ := os.Create(os.Args[3])
	pprof.WriteHeapProfile(file)
}
