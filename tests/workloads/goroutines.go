// goroutines CPU-SECONDS: keeps the scheduler, the collector, stack growth and the vdso busy.
package main

import (
	"os"
	"sort"
	"strconv"
	"syscall"
	"time"
)

type tree struct{ left, right *tree }

//go:noinline
func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func hot(turns int) (sum int) {
	for i := 0; i < turns; i++ {
		sum += i ^ sum
	}
	return sum
}

//go:noinline
func work(done chan<- int) {
	numbers := make([]int, 2000)
	for i := range numbers {
		numbers[i] = time.Now().Nanosecond() * 7919 % 1000
	}
	sort.Ints(numbers)
	grow(13)
	done <- hot(500000)
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	done := make(chan int)
	for cpuSeconds() < seconds {
		for i := 0; i < 4; i++ {
			go work(done)
		}
		for i := 0; i < 4; i++ {
			<-done
		}
	}
}
