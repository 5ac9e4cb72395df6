#include "record/process/spawner.h"

#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/libc.h"

#define FDS_SIZE (EP_SPAWN_FDS * sizeof(int))

struct request {
	struct msghdr header;
	struct iovec body;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(FDS_SIZE)];
};

/* Returns where its descriptors are. */
static void *init_request(struct request *r)
{
	*r = (struct request){ { .msg_iov = &r->body,
				 .msg_iovlen = 1,
				 .msg_control = r->control,
				 .msg_controllen = sizeof(r->control) },
			       { &r->byte, 1 } };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&r->header);
	*rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(FDS_SIZE),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	return CMSG_DATA(rights);
}

static _Noreturn void serve(int channel, ep_spawned *run, const void *context)
{
	for (;;) {
		struct request request;
		const void *received = init_request(&request);
		if (TEMP_FAILURE_RETRY(recvmsg(channel, &request.header, MSG_CMSG_CLOEXEC)) <= 0 ||
		    request.header.msg_flags & MSG_CTRUNC)
			_exit(0);
		int fds[EP_SPAWN_FDS];
		memcpy(fds, received, FDS_SIZE);
		pid_t pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
		if (pid == 0)
			run(context, fds);
		pid_t answer = pid < 0 ? -errno : pid;
		for (size_t i = 0; i < EP_SPAWN_FDS; i++)
			close(fds[i]);
		send(channel, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
}

int ep_spawner_start(struct ep_spawner *spawner, ep_spawned *run, const void *context)
{
	int ends[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
	if (pid == 0) {
		close(ends[0]);
		serve(ends[1], run, context);
	}
	ep_close(&ends[1]);
	if (pid < 0) {
		ep_close(&ends[0]);
		return -1;
	}
	*spawner = (struct ep_spawner){ pid, ends[0] };
	return 0;
}

pid_t ep_spawner_fork(const struct ep_spawner *spawner, const int fds[EP_SPAWN_FDS])
{
	struct request request;
	memcpy(init_request(&request), fds, FDS_SIZE);
	pid_t answer = -EPIPE;
	if (sendmsg(spawner->channel, &request.header, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(read(spawner->channel, &answer, sizeof(answer))) < 0)
		return -1;
	if (answer < 0)
		errno = -answer;
	return EP_MAX(answer, -1);
}

void ep_spawner_stop(struct ep_spawner *spawner)
{
	if (!spawner->pid)
		return;
	close(spawner->channel);
	kill(spawner->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(spawner->pid, NULL, 0));
	spawner->pid = 0;
}
