/* blocking_calls KIND [ROUNDS]: makes calls that any signal would end early, and prints how many
 * were. A sampler that stops threads must leave all the counts at 0. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE (1 << 20)

static unsigned char sent[SIZE], received[SIZE];
static int rounds, ends[2], failed, short_ones, wrong, early, late;
static const char *kind;

static int is(const char *name)
{
	return strcmp(kind, name) == 0;
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void judge(ssize_t result, ssize_t expected)
{
	failed += result < 0;
	short_ones += result >= 0 && result != expected;
}

static void *receive_all(void *unused)
{
	struct iovec halves[] = { { received, 1000 }, { received + 1000, SIZE - 1000 } };
	for (ssize_t size = 1; size > 0;) {
		if (is("sendmsg"))
			size = recvmsg(ends[0],
				       &(struct msghdr){ .msg_iov = halves, .msg_iovlen = 2 },
				       MSG_WAITALL);
		else if (!is("pipe"))
			size = recv(ends[0], received, SIZE, MSG_WAITALL);
		else
			for (ssize_t more = (size = 0, 1); size < SIZE && more > 0; size += more)
				more = read(ends[0], received + size, (size_t)(SIZE - size));
		if (size)
			judge(size, SIZE);
		wrong += size && memcmp(sent, received, SIZE) != 0;
	}
	return unused;
}

static void transfer(void)
{
	struct iovec parts[] = { { sent, 7 },
				 { sent, 0 },
				 { sent + 7, SIZE / 2 },
				 { sent + 7 + SIZE / 2, SIZE / 2 - 7 } };
	int file = fileno(tmpfile());
	judge(write(file, sent, SIZE), SIZE);
	judge(is("pipe") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	pthread_t receiver;
	pthread_create(&receiver, NULL, receive_all, NULL);
	for (int i = 0; i < 3 * rounds; i++)
		judge(is("writev") ? writev(ends[1], parts, 4)
		      : is("sendmsg")
			      ? sendmsg(ends[1],
					&(struct msghdr){ .msg_iov = parts, .msg_iovlen = 4 }, 0)
		      : is("sendfile") ? sendfile(ends[1], file, &(off_t){ 0 }, SIZE)
				       : write(ends[1], sent, SIZE),
		      SIZE);
	close(ends[1]);
	pthread_join(receiver, NULL);
}

static void read_devices(void)
{
	int zero = open("/dev/zero", O_RDONLY);
	for (int i = 0; i < rounds / 3; i++) {
		judge(getrandom(received, SIZE, 0), SIZE);
		for (int j = 0; j < 20; j++)
			judge(read(zero, received, SIZE), SIZE);
	}
}

static void wait_for(int poller, int milliseconds, double allowance)
{
	const struct timespec time = { milliseconds / 1000, milliseconds % 1000 * 1000000L };
	struct timespec given = time;
	sigset_t never;
	sigemptyset(&never);
	sigaddset(&never, SIGUSR1);
	double start = now();
	if (poller >= 0)
		judge(epoll_wait(poller, &(struct epoll_event){ 0 }, 1, milliseconds), 0);
	else
		failed += sigtimedwait(&never, NULL, &given) >= 0 || errno != EAGAIN;
	wrong += given.tv_sec != time.tv_sec || given.tv_nsec != time.tv_nsec;
	early += now() - start < milliseconds / 1e3;
	late += now() - start > milliseconds / 1e3 + allowance;
}

/* A traced thread is woken by signals that it ignores. Were the wait begun afresh at each, it would
 * last for as long as they come. */
static void wait_through_ignored_signals(int poller)
{
	pid_t child = fork();
	for (int i = 0; !child && i < 400; i++) {
		usleep(20000);
		kill(getppid(), SIGWINCH);
	}
	if (!child)
		_exit(0);
	wait_for(poller, 500, 4);
	wait_for(-1, 500, 4);
	kill(child, SIGKILL);
	wait(NULL);
}

static void on_alarm(int number)
{
}

/* Here EINTR is right, and must not be lost. */
static void wait_for_alarms(int poller)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	sigset_t alarm, none;
	sigemptyset(&none);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm, NULL);
	for (int i = 0; i < 10 * rounds; i++) {
		ualarm(100, 0);
		late += epoll_pwait(poller, &(struct epoll_event){ 0 }, 1, 5000, &none) != -1;
	}
}

int main(int argc, char **argv)
{
	kind = argv[1];
	rounds = argc > 2 ? atoi(argv[2]) : 300;
	for (size_t i = 0; i < SIZE; i++)
		sent[i] = (unsigned char)(i % 251);
	int poller = epoll_create1(0);
	if (is("devices"))
		read_devices();
	else if (is("ignored"))
		wait_through_ignored_signals(poller);
	else if (is("alarms"))
		wait_for_alarms(poller);
	else if (!is("waits"))
		transfer();
	for (int i = 0; is("waits") && i < 3 * rounds; i++)
		wait_for(i % 2 ? poller : -1, 1, 10);
	printf("%d failed, %d short, %d wrong, %d early, %d late\n", failed, short_ones, wrong,
	       early, late);
	return 0;
}
