package main

// #include <unistd.h>
import "C"

//go:noinline
func hot(n int) int {
	total := 1
	for i := 0; i < n; i++ {
		total = (total*31 + i) % 1000003
	}
	return total
}

//go:noinline
func outer() {
	println(hot(150000000), C.getpid())
}

func main() {
	outer()
}
