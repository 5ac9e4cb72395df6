/* Calls that never sleep, but look for signals as they work. */
#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "row.h"

#define LARGE (4 << 20)
#define RANDOM_SIZE (1 << 20)
#define ENTRIES 300

static char large[LARGE];

static int device(const char *path)
{
	return (int)CHECK(open(path, O_RDWR));
}

ROW(read_zero, read, RUNS_LONG, read_zero, NULL)
{
	ARGUMENTS(device("/dev/zero"), large, LARGE);
}

ROW(pread_zero, pread64, RUNS_LONG, read_zero, NULL)
{
	ARGUMENTS(device("/dev/zero"), large, LARGE, 0);
}

ROW(preadv_zero, preadv, RUNS_LONG, read_iter_zero, NULL)
{
	ARGUMENTS(device("/dev/zero"), KEPT(struct iovec, large, LARGE), 1, 0, 0);
}

ROW(getrandom, getrandom, RUNS_LONG, get_random_bytes_user, NULL)
{
	ARGUMENTS(large, RANDOM_SIZE);
}

ROW(read_urandom, read, RUNS_LONG, get_random_bytes_user, NULL)
{
	ARGUMENTS(device("/dev/urandom"), large, RANDOM_SIZE);
}

ROW(pwrite_urandom, pwrite64, RUNS_LONG, write_pool_user, NULL)
{
	ARGUMENTS(device("/dev/urandom"), large, RANDOM_SIZE, 0);
}

static int output;

static long empty_output(long result)
{
	if (ftruncate(output, 0) < 0 || lseek(output, 0, SEEK_SET) < 0)
		note(", FAULT: cannot truncate");
	return result;
}

static int new_output(void)
{
	after_call = empty_output;
	return output = (int)CHECK(memfd_create("output", 0));
}

static int large_file(void)
{
	int file = (int)CHECK(memfd_create("input", 0));
	CHECK(ftruncate(file, LARGE));
	return file;
}

/* It undoes its work when it is interrupted, so beginning it afresh may never end. */
ROW(fallocate_tmpfs, fallocate, RUNS_LONG, shmem_fallocate, NULL)
{
	ARGUMENTS(new_output(), 0, 0, 8 * LARGE);
}

ROW(sendfile_to_file, sendfile, RUNS_LONG, splice_from_pipe_next, NULL)
{
	ARGUMENTS(new_output(), large_file(), KEPT(off_t, 0), LARGE);
}

ROW(copy_file_range, copy_file_range, RUNS_LONG, splice_from_pipe_next, NULL)
{
	ARGUMENTS(large_file(), KEPT(off_t, 0), new_output(), NULL, LARGE);
}

static long rewind_directory(long result)
{
	lseek((int)arguments[0], 0, SEEK_SET);
	return result;
}

ROW(getdents, getdents64, RUNS_LONG, filldir64, NULL)
{
	char name[32];
	snprintf(name, sizeof(name), "directory-%d", getpid());
	CHECK(mkdir(name, 0700));
	int directory = (int)CHECK(open(name, O_RDONLY));
	for (int i = 0; i < ENTRIES; i++) {
		snprintf(name, sizeof(name), "%d", i);
		CHECK(symlinkat("x", directory, name));
	}
	after_call = rewind_directory;
	ARGUMENTS(directory, large, LARGE);
}

static long reap_child(long result)
{
	if (!result)
		_exit(0);
	return result < 0 ? result : waitpid((pid_t)result, NULL, 0) == result;
}

ROW(clone, clone, RUNS_LONG, copy_process, NULL)
{
	memset(large, 1, LARGE);
	after_call = reap_child;
	ARGUMENTS(SIGCHLD);
}

static long close_program(long result)
{
	return result < 0 ? result : close((int)result);
}

/* The verifier follows each turn of the loop. The program is never attached. */
ROW(bpf_load, bpf, RUNS_LONG, do_check, NULL)
{
	static const struct bpf_insn loop[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 0 },
		{ BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_0, .imm = 1 },
		{ BPF_JMP | BPF_JLT | BPF_K, BPF_REG_0, .off = -2, .imm = 2000 },
		{ BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr program;
	program.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	program.insn_cnt = sizeof(loop) / sizeof(*loop);
	program.insns = (uintptr_t)loop;
	program.license = (uintptr_t) "";
	after_call = close_program;
	ARGUMENTS(BPF_PROG_LOAD, &program, sizeof(program));
}
