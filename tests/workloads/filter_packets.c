/* Loads a BPF socket filter named "ponder", attaches it to nothing, says "ready", and has the
 * kernel run it on a made-up packet for ever. It exits if BPF is not allowed. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LENGTH 2000

int main(void)
{
	static struct bpf_insn code[LENGTH];
	code[0] = (struct bpf_insn){ .code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = BPF_REG_1 };
	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345 };
	code[LENGTH - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };

	static union bpf_attr load, run;
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insn_cnt = LENGTH;
	load.insns = (uintptr_t)code;
	load.license = (uintptr_t) "";
	strcpy(load.prog_name, "ponder");
	static char packet[64];
	run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	for (int turn = 0; syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) == 0; turn = 1)
		if (!turn && (puts("ready") < 0 || fflush(stdout)))
			break;
	return 1;
}
