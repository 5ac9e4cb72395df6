#include "record/store/bpf.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/file.h"

#define MAX_FUNCTIONS 256 /* The verifier's limit. */

/* The kernel wants every byte of the union that it does not use to be zero. */
static union bpf_attr zeroed_attr(void)
{
	union bpf_attr attr;
	memset(&attr, 0, sizeof(attr));
	return attr;
}

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static void add_program(const struct ep_record_builder *builder, uint32_t id)
{
	uint64_t addresses[MAX_FUNCTIONS] = { 0 };
	uint32_t lengths[MAX_FUNCTIONS] = { 0 };
	uint8_t tags[MAX_FUNCTIONS][BPF_TAG_SIZE] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = MAX_FUNCTIONS,
				      .jited_ksyms = (uintptr_t)addresses,
				      .nr_jited_func_lens = MAX_FUNCTIONS,
				      .jited_func_lens = (uintptr_t)lengths,
				      .nr_prog_tags = MAX_FUNCTIONS,
				      .prog_tags = (uintptr_t)tags };
	union bpf_attr attr = zeroed_attr();
	attr.prog_id = id;
	EP_AUTO_CLOSE int fd = bpf(BPF_PROG_GET_FD_BY_ID, &attr);
	attr.info.bpf_fd = (uint32_t)fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	if (fd < 0 || bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) < 0)
		return;

	for (size_t i = 0; i < MAX_FUNCTIONS && addresses[i] && lengths[i]; i++) {
		EP_AUTO_BUFFER ep_buffer name = { 0 };
		ep_buffer_text(&name, "bpf_prog_");
		for (size_t byte = 0; byte < BPF_TAG_SIZE; byte++)
			ep_buffer_printf(&name, "%02x", tags[i][byte]);
		if (i == 0 && info.name[0]) /* The other functions' names are only in its BTF. */
			ep_buffer_printf(&name, "_%.*s", (int)sizeof(info.name), info.name);
		ep_build_ksymbol(builder,
				 &(struct ep_ksymbol_record){ .address = addresses[i],
							      .length = lengths[i],
							      .kind = PERF_RECORD_KSYMBOL_TYPE_BPF,
							      .name = ep_buffer_string(&name) });
	}
}

void ep_existing_bpf_programs(const struct ep_record_builder *builder)
{
	for (uint32_t id = 0;;) {
		union bpf_attr attr = zeroed_attr();
		attr.start_id = id;
		if (bpf(BPF_PROG_GET_NEXT_ID, &attr) < 0)
			return;
		id = attr.next_id;
		add_program(builder, id);
	}
}
