/* Sockets. With SO_RCVTIMEO or SO_SNDTIMEO, sock_intr_errno() makes a call fail with EINTR that the
 * kernel would otherwise restart. */
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "row.h"

#define MESSAGES 4
#define BUFFER_SIZE (32 << 10)

static struct sockaddr_storage address;
static socklen_t address_size = sizeof(address);
#define ADDRESS ((struct sockaddr *)&address)

static void set_option(int fd, int option, int value)
{
	CHECK(setsockopt(fd, SOL_SOCKET, option, &value, sizeof(value)));
}

static void set_timeouts(long milliseconds)
{
	struct timeval time = { milliseconds / 1000, milliseconds % 1000 * 1000 };
	CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time)));
	CHECK(setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &time, sizeof(time)));
}

static void unix_pair(int type)
{
	CHECK(socketpair(AF_UNIX, type, 0, ends));
	set_option(ends[0], SO_SNDBUF, BUFFER_SIZE);
}

/* On the loopback interface, or with a Unix name that the kernel chooses. */
static int bound_socket(int family, int type)
{
	int fd = (int)CHECK(socket(family, type, 0));
	struct sockaddr_in any_port = { (sa_family_t)family, 0, { htonl(INADDR_LOOPBACK) } };
	set_option(fd, SO_RCVBUF, BUFFER_SIZE);
	CHECK(bind(fd, (struct sockaddr *)&any_port,
		   family == AF_UNIX ? sizeof(sa_family_t) : sizeof(any_port)));
	CHECK(getsockname(fd, ADDRESS, &address_size));
	return fd;
}

static int listener(int family)
{
	int fd = bound_socket(family, SOCK_STREAM);
	CHECK(listen(fd, 0));
	return fd;
}

static int connected_socket(int type)
{
	int fd = (int)CHECK(socket(address.ss_family, type, 0));
	set_option(fd, SO_SNDBUF, BUFFER_SIZE);
	CHECK(connect(fd, ADDRESS, address_size));
	return fd;
}

static void tcp_pair(void)
{
	int server = listener(AF_INET);
	ends[0] = connected_socket(SOCK_STREAM);
	ends[1] = (int)CHECK(accept(server, NULL, NULL));
}

static void udp_pair(void)
{
	ends[0] = bound_socket(AF_INET, SOCK_DGRAM);
	ends[1] = connected_socket(SOCK_DGRAM);
}

static void fill(size_t piece)
{
	while (send(ends[0], sent, piece, MSG_DONTWAIT) > 0)
		;
}

static struct msghdr *message_of(unsigned char *buffer)
{
	return KEPT(struct msghdr, .msg_iov = three_parts(buffer), .msg_iovlen = 3);
}

static struct mmsghdr *messages_of(unsigned char *buffer, size_t size)
{
	struct mmsghdr messages[MESSAGES] = { 0 };
	for (size_t i = 0; i < MESSAGES; i++)
		messages[i].msg_hdr =
			(struct msghdr){ .msg_iov = KEPT(struct iovec, buffer + i * size, size),
					 .msg_iovlen = 1 };
	return keep(messages, sizeof(messages));
}

ROW(recv_unix, recvfrom, BLOCKS, unix_stream_read_generic, send_some)
{
	unix_pair(SOCK_STREAM);
	ARGUMENTS(ends[0], received, SIZE);
}

ROW(recv_unix_half_done, recvfrom, BLOCKS, unix_stream_data_wait, send_the_rest)
{
	unix_pair(SOCK_STREAM);
	send_some();
	ARGUMENTS(ends[0], received, SIZE, MSG_WAITALL);
}

ROW(recvmsg_unix_half_done, recvmsg, BLOCKS, unix_stream_data_wait, send_the_rest)
{
	unix_pair(SOCK_STREAM);
	send_some();
	ARGUMENTS(ends[0], message_of(received), MSG_WAITALL);
}

ROW(read_unix_timed, read, TIMES_OUT, unix_stream_read_generic, NULL)
{
	unix_pair(SOCK_STREAM);
	set_timeouts(timeout_ms);
	ARGUMENTS(ends[0], received, SIZE);
}

ROW(recv_unix_before_its_timeout, recvfrom, BLOCKS, unix_stream_read_generic, send_some)
{
	unix_pair(SOCK_STREAM);
	set_timeouts(600000);
	ARGUMENTS(ends[0], received, SIZE);
}

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

static void add_descriptor(struct msghdr *message, union rights *rights)
{
	rights->header = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(&rights->header), &(int){ STDIN_FILENO }, sizeof(int));
	message->msg_control = rights;
	message->msg_controllen = sizeof(*rights);
}

static void send_the_rest_with_descriptor(void)
{
	union rights rights = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ sent + SOME, SOME },
				  .msg_iovlen = 1 };
	add_descriptor(&message, &rights);
	sendmsg(ends[1], &message, 0);
}

static long note_descriptor(long result)
{
	struct msghdr *message = (struct msghdr *)arguments[1];
	note(", %zu of control, flags %#x", (size_t)message->msg_controllen, message->msg_flags);
	return result;
}

ROW(recvmsg_descriptor, recvmsg, BLOCKS, unix_stream_data_wait, send_the_rest_with_descriptor)
{
	unix_pair(SOCK_STREAM);
	send_some();
	after_call = note_descriptor;
	ARGUMENTS(ends[0],
		  KEPT(struct msghdr, .msg_iov = KEPT(struct iovec, received, 2 * SOME),
		       .msg_iovlen = 1, .msg_control = KEPT(union rights, .space = ""),
		       .msg_controllen = sizeof(union rights)),
		  MSG_WAITALL);
}

static void drain_with_descriptors(void)
{
	size_t total = 0, descriptors = 0;
	for (ssize_t size = 1; size > 0 && total<SIZE; total += size> 0 ? (size_t)size : 0) {
		union rights rights;
		struct msghdr message = { .msg_iov =
						  &(struct iovec){ received + total, SIZE - total },
					  .msg_iovlen = 1,
					  .msg_control = &rights,
					  .msg_controllen = sizeof(rights) };
		size = recvmsg(ends[1], &message, 0);
		descriptors += size > 0 && message.msg_controllen;
	}
	note(", %zu arrived with %zu descriptors", total, descriptors);
}

ROW(sendmsg_descriptor, sendmsg, BLOCKS, sock_alloc_send_pskb, drain_with_descriptors)
{
	unix_pair(SOCK_STREAM);
	struct msghdr *message = message_of(sent);
	add_descriptor(message, KEPT(union rights, .space = ""));
	ARGUMENTS(ends[0], message);
}

ROW(send_unix, sendto, BLOCKS, sock_alloc_send_pskb, drain)
{
	unix_pair(SOCK_STREAM);
	ARGUMENTS(ends[0], sent, SIZE);
}

ROW(writev_unix, writev, BLOCKS, sock_alloc_send_pskb, drain)
{
	unix_pair(SOCK_STREAM);
	ARGUMENTS(ends[0], three_parts(sent), 3);
}

ROW(send_unix_timed, sendto, TIMES_OUT, sock_alloc_send_pskb, NULL)
{
	unix_pair(SOCK_STREAM);
	fill(SIZE);
	set_timeouts(timeout_ms);
	ARGUMENTS(ends[0], sent, SIZE);
}

ROW(sendmmsg_unix, sendmmsg, BLOCKS, sock_wait_for_wmem, drain)
{
	unix_pair(SOCK_STREAM);
	ARGUMENTS(ends[0], messages_of(sent, SIZE / MESSAGES), MESSAGES);
}

ROW(sendfile_unix, sendfile, BLOCKS, sock_alloc_send_pskb, drain)
{
	unix_pair(SOCK_STREAM);
	ARGUMENTS(ends[0], file_of_data(), KEPT(off_t, 0), SIZE);
}

static void receive_until_returned(void)
{
	for (char piece[SOME]; !has_returned;)
		if (recv(ends[1], piece, sizeof(piece), MSG_DONTWAIT) < 0)
			nap(10);
}

static void full_datagram_socket(void)
{
	ends[1] = bound_socket(AF_UNIX, SOCK_DGRAM);
	ends[0] = connected_socket(SOCK_DGRAM);
	fill(1);
}

ROW(send_unix_datagram, sendto, BLOCKS, unix_dgram_sendmsg, receive_until_returned)
{
	full_datagram_socket();
	ARGUMENTS(ends[0], sent, SOME);
}

ROW(send_unix_datagram_timed, sendto, TIMES_OUT, unix_dgram_sendmsg, NULL)
{
	full_datagram_socket();
	set_timeouts(timeout_ms);
	ARGUMENTS(ends[0], sent, SOME);
}

ROW(recv_udp, recvfrom, BLOCKS, __skb_wait_for_more_packets, send_some)
{
	udp_pair();
	ARGUMENTS(ends[0], received, SIZE);
}

ROW(recvmsg_udp_timed, recvmsg, TIMES_OUT, __skb_wait_for_more_packets, NULL)
{
	udp_pair();
	set_timeouts(timeout_ms);
	ARGUMENTS(ends[0], message_of(received));
}

static void send_other_datagrams(void)
{
	for (int i = 1; i < MESSAGES; i++)
		send(ends[1], sent + i * SOME, SOME, 0);
}

/* An interrupted recvmmsg leaves its error on the socket, for the next call. */
static long note_socket_error(long result)
{
	int error = 0;
	getsockopt(ends[0], SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
	note(", socket error %d", error);
	return result;
}

ROW(recvmmsg_udp_half_done, recvmmsg, BLOCKS, __skb_wait_for_more_packets, send_other_datagrams)
{
	udp_pair();
	send_some();
	after_call = note_socket_error;
	ARGUMENTS(ends[0], messages_of(received, SOME), MESSAGES);
}

ROW(recv_tcp, recvfrom, BLOCKS, tcp_recvmsg_locked, send_some)
{
	tcp_pair();
	ARGUMENTS(ends[0], received, SIZE);
}

ROW(recv_tcp_half_done, recvfrom, BLOCKS, tcp_recvmsg_locked, send_the_rest)
{
	tcp_pair();
	send_some();
	ARGUMENTS(ends[0], received, SIZE, MSG_WAITALL);
}

static void send_some_more(void)
{
	send(ends[1], sent + SOME, 2 * SOME, 0);
}

ROW(read_tcp_below_low_water, read, BLOCKS, tcp_recvmsg_locked, send_some_more)
{
	tcp_pair();
	set_option(ends[0], SO_RCVLOWAT, 2 * SOME);
	send_some();
	ARGUMENTS(ends[0], received, SIZE);
}

ROW(recv_tcp_timed, recvfrom, TIMES_OUT, tcp_recvmsg_locked, NULL)
{
	tcp_pair();
	set_timeouts(timeout_ms);
	ARGUMENTS(ends[0], received, SIZE);
}

ROW(splice_from_tcp, splice, BLOCKS, tcp_splice_read, send_some)
{
	int both[2];
	tcp_pair();
	CHECK(pipe(both));
	ARGUMENTS(ends[0], NULL, both[1], NULL, SIZE);
}

ROW(write_tcp, write, BLOCKS, sk_stream_wait_memory, drain)
{
	tcp_pair();
	ARGUMENTS(ends[0], sent, SIZE);
}

ROW(sendmsg_tcp_before_its_timeout, sendmsg, BLOCKS, sk_stream_wait_memory, drain)
{
	tcp_pair();
	set_timeouts(600000);
	ARGUMENTS(ends[0], message_of(sent));
}

ROW(sendfile_tcp, sendfile, BLOCKS, sk_stream_wait_memory, drain)
{
	tcp_pair();
	ARGUMENTS(ends[0], file_of_data(), KEPT(off_t, 0), SIZE);
}

ROW(sendmsg_unix_streaming, sendmsg, RUNS_LONG, sock_alloc_send_pskb, NULL)
{
	unix_pair(SOCK_STREAM);
	keep_draining();
	ARGUMENTS(ends[0], message_of(sent));
}

ROW(sendfile_tcp_streaming, sendfile, RUNS_LONG, sk_stream_wait_memory, NULL)
{
	tcp_pair();
	keep_draining();
	ARGUMENTS(ends[0], file_of_data(), KEPT(off_t, 0), SIZE);
}

static void keep_sending(void)
{
	while (write(ends[1], sent, SIZE / 64) > 0)
		;
}

ROW(recv_unix_streaming, recvfrom, RUNS_LONG, unix_stream_data_wait, NULL)
{
	unix_pair(SOCK_STREAM);
	start_thread_for(keep_sending);
	ARGUMENTS(ends[0], received, SIZE, MSG_WAITALL);
}

ROW(close_lingering, close, BLOCKS, sk_stream_wait_close, drain)
{
	tcp_pair();
	set_option(ends[0], SO_SNDBUF, SIZE);
	CHECK(send(ends[0], sent, SIZE / 2, 0));
	CHECK(setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 600 },
			 sizeof(struct linger)));
	ARGUMENTS(ends[0]);
	ends[0] = -1;
}

static void connect_to_it(void)
{
	connected_socket(SOCK_STREAM);
}

ROW(accept_tcp, accept, BLOCKS, inet_csk_wait_for_connect, connect_to_it)
{
	after_call = is_descriptor;
	ARGUMENTS(ends[0] = listener(AF_INET));
}

ROW(accept4_tcp_timed, accept4, TIMES_OUT, inet_csk_wait_for_connect, NULL)
{
	ends[0] = listener(AF_INET);
	set_timeouts(timeout_ms);
	ARGUMENTS(ends[0]);
}

ROW(accept4_unix, accept4, BLOCKS, __skb_wait_for_more_packets, connect_to_it)
{
	after_call = is_descriptor;
	ARGUMENTS(ends[0] = listener(AF_UNIX));
}

static void socket_to_full_listener(int family)
{
	ends[1] = listener(family);
	connect_to_it();
	ends[0] = (int)CHECK(socket(family, SOCK_STREAM, 0));
}

static void accept_one(void)
{
	accept(ends[1], NULL, NULL);
}

ROW(connect_unix, connect, BLOCKS, unix_stream_connect, accept_one)
{
	socket_to_full_listener(AF_UNIX);
	ARGUMENTS(ends[0], ADDRESS, address_size);
}

ROW(connect_unix_timed, connect, TIMES_OUT, unix_stream_connect, NULL)
{
	socket_to_full_listener(AF_UNIX);
	set_timeouts(timeout_ms);
	ARGUMENTS(ends[0], ADDRESS, address_size);
}

/* Accepting would end it only when the SYN is sent again, seconds later. */
static void abandon_connection(void)
{
	shutdown(ends[0], SHUT_RDWR);
}

ROW(connect_tcp, connect, BLOCKS, inet_wait_for_connect, abandon_connection)
{
	socket_to_full_listener(AF_INET);
	ARGUMENTS(ends[0], ADDRESS, address_size);
}

static long renew_socket(long result)
{
	close(ends[0]);
	arguments[0] = ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	set_timeouts(timeout_ms);
	return result;
}

ROW(connect_tcp_timed, connect, TIMES_OUT, __inet_stream_connect, NULL)
{
	socket_to_full_listener(AF_INET);
	set_timeouts(timeout_ms);
	after_call = renew_socket;
	ARGUMENTS(ends[0], ADDRESS, address_size);
}

ROW(send_tcp_while_connecting, sendto, TIMES_OUT, sk_stream_wait_connect, NULL)
{
	socket_to_full_listener(AF_INET);
	CHECK(fcntl(ends[0], F_SETFL, O_NONBLOCK));
	CHECK(connect(ends[0], ADDRESS, address_size) < 0 && errno == EINPROGRESS ? 0 : -1);
	CHECK(fcntl(ends[0], F_SETFL, 0));
	set_timeouts(timeout_ms);
	ARGUMENTS(ends[0], sent, SOME);
}

ROW(send_netlink_timed, sendto, TIMES_OUT, netlink_attachskb, NULL)
{
	for (int i = 0; i < 2; i++)
		ends[i] = (int)CHECK(socket(AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK));
	set_option(ends[1], SO_RCVBUF, 4096);
	CHECK(bind(ends[1], (struct sockaddr *)&(struct sockaddr_nl){ AF_NETLINK },
		   sizeof(struct sockaddr_nl)));
	CHECK(getsockname(ends[1], ADDRESS, &address_size));
	CHECK(connect(ends[0], ADDRESS, address_size));
	fill(1000);
	set_timeouts(timeout_ms);
	ARGUMENTS(ends[0], sent, 1000);
}
