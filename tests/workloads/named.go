// The faults of named.c, under Go names.
package main

import "syscall"

const stride = 128 * 1024

func inner(memory []byte, page int) {
	memory[page*stride] = 1 // Line of the faults.
}

//go:noinline
func hot(memory []byte) {
	for page := 0; page < 50; page++ {
		inner(memory, page)
	}
}

func main() {
	memory, _ := syscall.Mmap(-1, 0, 50*stride, syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON)
	syscall.Madvise(memory, syscall.MADV_NOHUGEPAGE)
	hot(memory)
}
