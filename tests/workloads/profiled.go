// profiled FILE: spins for half a second under Go's own CPU profiler.
package main

import (
	"os"
	"runtime/pprof"
	"time"
)

//go:noinline
func spin(state uint64) uint64 {
	for turn := 0; turn < 1000000; turn++ {
		state = state*6364136223846793005 + 1
	}
	return state
}

func main() {
	file, err := os.Create(os.Args[1])
	if err != nil || pprof.StartCPUProfile(file) != nil {
		os.Exit(1)
	}
	defer pprof.StopCPUProfile()
	for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
		spin(1)
	}
}
