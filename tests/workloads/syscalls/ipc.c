/* System V's and POSIX's queues and semaphores, and locks on files. */
#include <mqueue.h>
#include <sys/file.h>
#include <sys/msg.h>
#include <sys/sem.h>

#include "row.h"

static int object;

static void remove_semaphore(void)
{
	semctl(object, 0, IPC_RMID);
}

static struct sembuf *semaphore_at_zero(void)
{
	object = (int)CHECK(semget(IPC_PRIVATE, 1, 0600));
	atexit(remove_semaphore);
	return KEPT(struct sembuf, 0, -1);
}

static void raise_semaphore(void)
{
	semop(object, &(struct sembuf){ 0, 1 }, 1);
}

ROW(semop, semop, BLOCKS, __do_semtimedop, raise_semaphore)
{
	struct sembuf *lower = semaphore_at_zero();
	ARGUMENTS(object, lower, 1);
}

ROW(semtimedop, semtimedop, TIMES_OUT, __do_semtimedop, NULL)
{
	struct sembuf *lower = semaphore_at_zero();
	ARGUMENTS(object, lower, 1, &timeout);
}

static struct {
	long type;
	char text[4096];
} message = { 1 };

static void remove_queue(void)
{
	msgctl(object, IPC_RMID, NULL);
}

static void make_queue(void)
{
	object = (int)CHECK(msgget(IPC_PRIVATE, 0600));
	atexit(remove_queue);
}

static void send_message(void)
{
	msgsnd(object, &message, SOME, 0);
}

static void count_messages(void)
{
	struct msqid_ds queue;
	msgrcv(object, received + SIZE / 2, sizeof(message.text), 0, 0);
	while (!has_returned)
		nap(10);
	msgctl(object, IPC_STAT, &queue);
	note(", %lu queued", (unsigned long)queue.msg_qnum);
}

ROW(msgrcv, msgrcv, BLOCKS, do_msgrcv, send_message)
{
	make_queue();
	ARGUMENTS(object, received + SIZE / 2, SOME);
}

ROW(msgsnd, msgsnd, BLOCKS, do_msgsnd, count_messages)
{
	make_queue();
	while (msgsnd(object, &message, sizeof(message.text), IPC_NOWAIT) == 0)
		;
	ARGUMENTS(object, &message, sizeof(message.text));
}

static void open_queue(void)
{
	char name[32];
	snprintf(name, sizeof(name), "/syscalls-%d", getpid());
	struct mq_attr size = { .mq_maxmsg = 1, .mq_msgsize = SOME };
	object = (int)CHECK(mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &size));
	mq_unlink(name);
}

static void send_to_queue(void)
{
	mq_send(object, (char *)sent, SOME, 0);
}

ROW(mq_receive, mq_timedreceive, BLOCKS, wq_sleep, send_to_queue)
{
	open_queue();
	ARGUMENTS(object, received, SOME);
}

ROW(mq_timedsend, mq_timedsend, TIMES_OUT, wq_sleep, NULL)
{
	open_queue();
	send_to_queue();
	ARGUMENTS(object, sent, SOME, 0, &realtime_deadline);
}

static char path[32];

static int open_own_file(int flags)
{
	snprintf(path, sizeof(path), "file-%d", getpid());
	return (int)CHECK(open(path, flags | O_CREAT, 0600));
}

ROW(flock, flock, BLOCKS, flock_lock_inode_wait, close_other_end)
{
	CHECK(flock(ends[1] = open_own_file(O_RDWR), LOCK_EX));
	ARGUMENTS(open_own_file(O_RDWR), LOCK_EX);
}

static struct flock *locked_file(void)
{
	struct flock *whole = KEPT(struct flock, .l_type = F_WRLCK);
	CHECK(fcntl(ends[1] = open_own_file(O_RDWR), F_OFD_SETLK, whole));
	return whole;
}

ROW(fcntl_lock, fcntl, BLOCKS, do_lock_file_wait, close_other_end)
{
	struct flock *whole = locked_file();
	ARGUMENTS(open_own_file(O_RDWR), F_SETLKW, whole);
}

ROW(fcntl_ofd_lock, fcntl, BLOCKS, do_lock_file_wait, close_other_end)
{
	struct flock *whole = locked_file();
	ARGUMENTS(open_own_file(O_RDWR), F_OFD_SETLKW, whole);
}

ROW(truncate_leased_file, truncate, BLOCKS, __break_lease, close_other_end)
{
	ends[1] = open_own_file(O_RDONLY);
	CHECK(fcntl(ends[1], F_SETSIG, SIGUSR2)); /* Which is blocked. */
	if (fcntl(ends[1], F_SETLEASE, F_RDLCK) < 0) {
		errno = errno == EINVAL ? EOPNOTSUPP : errno;
		check(-1, "F_SETLEASE");
	}
	ARGUMENTS(path, 0);
}
