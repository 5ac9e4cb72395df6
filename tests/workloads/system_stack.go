// Spends its time in the runtime, on the thread's system stack.
package main

import "runtime"

//go:noinline
func dump(buffer []byte) { runtime.Stack(buffer, false) }

func main() {
	buffer := make([]byte, 4096)
	for i := 0; i < 30000; i++ {
		dump(buffer)
	}
}
