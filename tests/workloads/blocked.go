// Says "ready", and reads its input in a goroutine while the main one waits for it.
package main

import (
	"fmt"
	"syscall"
)

//go:noinline
func waitForInput(done chan bool) {
	syscall.Read(0, make([]byte, 1))
	done <- true
}

func main() {
	done := make(chan bool)
	go waitForInput(done)
	fmt.Println("ready")
	<-done
}
