/* Pipes, FIFOs and terminals. */
#include <pty.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <termios.h>

#include "row.h"

void pipe_to_read(void)
{
	CHECK(pipe(ends));
}

void pipe_to_write(void)
{
	int both[2];
	CHECK(pipe(both));
	ends[0] = both[1];
	ends[1] = both[0];
}

int file_of_data(void)
{
	int file = (int)CHECK(memfd_create("data", 0));
	CHECK(pwrite(file, sent, SIZE, 0));
	return file;
}

struct iovec *three_parts(unsigned char *buffer)
{
	struct iovec parts[] = { { buffer, 7 }, { buffer, 0 }, { buffer + 7, SIZE - 7 } };
	return keep(parts, sizeof(parts));
}

void send_some(void)
{
	if (write(ends[1], sent, SOME) != SOME)
		note(", FAULT: the other end could not write");
}

void send_the_rest(void)
{
	if (write(ends[1], sent + SOME, SIZE - SOME) != SIZE - SOME)
		note(", FAULT: the other end could not write");
}

/* Bytes that arrive twice show in the total. */
void drain(void)
{
	static unsigned char excess[SIZE];
	size_t total = 0;
	for (ssize_t size = 1; size > 0; total += size > 0 ? (size_t)size : 0)
		size = total < SIZE ? read(ends[1], received + total, SIZE - total)
				    : read(ends[1], excess, SIZE);
	note(", %zu arrived", total);
}

static void check_stream(void)
{
	ssize_t size;
	for (size_t at = 0; (size = read(ends[1], received, SIZE - at)) > 0;
	     at = (at + (size_t)size) % SIZE)
		if (memcmp(received, sent + at, (size_t)size) != 0)
			break;
	note(", FAULT: wrong bytes arrived");
	while (read(ends[1], received, SIZE) > 0)
		;
}

void keep_draining(void)
{
	start_thread_for(check_stream);
}

void close_other_end(void)
{
	close(ends[1]);
}

static void fill_pipe(void)
{
	pipe_to_write();
	CHECK(write(ends[0], sent, (size_t)CHECK(fcntl(ends[0], F_GETPIPE_SZ))));
}

static int pipe_with_data(void)
{
	int both[2];
	CHECK(pipe(both));
	CHECK(write(both[1], sent, SOME));
	return both[0];
}

static int empty_pipe(void)
{
	int both[2];
	CHECK(pipe(both));
	return both[1];
}

ROW(read_pipe, read, BLOCKS, pipe_read, send_some)
{
	pipe_to_read();
	ARGUMENTS(ends[0], received, SIZE);
}

ROW(readv_pipe, readv, BLOCKS, pipe_read, send_some)
{
	pipe_to_read();
	ARGUMENTS(ends[0], three_parts(received), 3);
}

ROW(preadv2_pipe, preadv2, BLOCKS, pipe_read, send_some)
{
	pipe_to_read();
	ARGUMENTS(ends[0], three_parts(received), 3, -1, -1);
}

ROW(read_pipe_until_handled_signal, read, BLOCKS, pipe_read, send_handled_signal)
{
	pipe_to_read();
	ARGUMENTS(ends[0], received, SIZE);
}

ROW(write_pipe, write, BLOCKS, pipe_write, drain)
{
	pipe_to_write();
	ARGUMENTS(ends[0], sent, SIZE);
}

ROW(write_full_pipe, write, BLOCKS, pipe_write, drain)
{
	fill_pipe();
	ARGUMENTS(ends[0], sent, SOME);
}

ROW(write_pipe_until_handled_signal, write, BLOCKS, pipe_write, send_handled_signal)
{
	pipe_to_write();
	ARGUMENTS(ends[0], sent, SIZE);
}

ROW(writev_pipe, writev, BLOCKS, pipe_write, drain)
{
	pipe_to_write();
	ARGUMENTS(ends[0], three_parts(sent), 3);
}

ROW(pwritev2_pipe, pwritev2, BLOCKS, pipe_write, drain)
{
	pipe_to_write();
	ARGUMENTS(ends[0], three_parts(sent), 3, -1, -1);
}

ROW(write_pipe_streaming, write, RUNS_LONG, pipe_write, NULL)
{
	pipe_to_write();
	keep_draining();
	ARGUMENTS(ends[0], sent, SIZE);
}

ROW(splice_from_pipe, splice, BLOCKS, splice_from_pipe_next, send_some)
{
	pipe_to_read();
	ARGUMENTS(ends[0], NULL, CHECK(memfd_create("out", 0)), NULL, SIZE);
}

ROW(splice_to_pipe, splice, BLOCKS, wait_for_space, drain)
{
	fill_pipe();
	ARGUMENTS(file_of_data(), NULL, ends[0], NULL, SOME);
}

ROW(splice_from_empty_pipe_to_pipe, splice, BLOCKS, ipipe_prep, send_some)
{
	pipe_to_read();
	ARGUMENTS(ends[0], NULL, empty_pipe(), NULL, SIZE);
}

ROW(tee_to_full_pipe, tee, BLOCKS, opipe_prep, drain)
{
	fill_pipe();
	ARGUMENTS(pipe_with_data(), ends[0], SOME);
}

ROW(vmsplice_to_pipe, vmsplice, BLOCKS, wait_for_space, drain)
{
	fill_pipe();
	ARGUMENTS(ends[0], KEPT(struct iovec, sent, SOME), 1);
}

ROW(vmsplice_from_pipe, vmsplice, BLOCKS, splice_from_pipe_next, send_some)
{
	pipe_to_read();
	ARGUMENTS(ends[0], KEPT(struct iovec, received, SIZE), 1);
}

static char fifo[32];

static void make_fifo(void)
{
	snprintf(fifo, sizeof(fifo), "fifo-%d", getpid());
	CHECK(mkfifo(fifo, 0600));
}

long is_descriptor(long result)
{
	return result < 0 ? result : 0;
}

static void open_fifo(void)
{
	ends[1] = open(fifo, O_RDWR);
}

ROW(open_fifo_to_read, openat, BLOCKS, wait_for_partner, open_fifo)
{
	make_fifo();
	after_call = is_descriptor;
	ARGUMENTS(AT_FDCWD, fifo, O_RDONLY);
}

ROW(openat2_fifo_to_write, openat2, BLOCKS, wait_for_partner, open_fifo)
{
	const uint64_t how[3] = { O_WRONLY };
	make_fifo();
	after_call = is_descriptor;
	ARGUMENTS(AT_FDCWD, fifo, keep(how, sizeof(how)), sizeof(how));
}

/* A read returns once it has `least` bytes, or after that many tenths of a second. */
static void open_terminal(cc_t least, cc_t tenths)
{
	struct termios modes = { 0 };
	cfmakeraw(&modes);
	modes.c_cflag |= CREAD;
	modes.c_cc[VMIN] = least;
	modes.c_cc[VTIME] = tenths;
	if (openpty(&ends[1], &ends[0], NULL, &modes, NULL) < 0) {
		errno = errno == ENOENT || errno == ENODEV ? ENOSYS : errno;
		check(-1, "openpty");
	}
}

static void type_the_rest(void)
{
	if (write(ends[1], sent + 10, 50) != 50)
		note(", FAULT: the other end could not write");
}

ROW(read_terminal_half_done, read, BLOCKS, n_tty_read, type_the_rest)
{
	open_terminal(60, 0);
	CHECK(write(ends[1], sent, 10));
	ARGUMENTS(ends[0], received, 60);
}

ROW(read_terminal_timed, read, TIMES_OUT, n_tty_read, NULL)
{
	open_terminal(0, (cc_t)(timeout_ms / 100));
	ARGUMENTS(ends[0], received, SOME);
}

ROW(write_terminal, write, BLOCKS, n_tty_write, drain)
{
	open_terminal(1, 0);
	ARGUMENTS(ends[0], sent, SIZE);
}
