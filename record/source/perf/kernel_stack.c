#include "record/source/perf/kernel_stack.h"

#include "lib/base/file.h"

#define MAX_SYMBOLS_SIZE (256 * EP_MIB)

static uint64_t *address_of(struct ep_kernel_stacks *stacks, const char *name, size_t length,
			    bool *is_new)
{
	uint32_t number = ep_pool_add(&stacks->names, name, length);
	*is_new = number >= stacks->addresses.count;
	return ep_vec_at(&stacks->addresses, number);
}

/* Each line is "ADDRESS TYPE NAME", perhaps with a module after it. */
void ep_kernel_stacks_load(struct ep_kernel_stacks *stacks)
{
	EP_AUTO_FREE char *own = ep_read_line("/proc/self/stack");
	if (!own)
		return;
	EP_AUTO_FREE char *text = ep_read_file("/proc/kallsyms", MAX_SYMBOLS_SIZE, NULL);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoull(line, &line, 16);
		if (strlen(line) < strlen(" T f") || !strchr("TtWw", line[1]))
			continue;
		const char *name = line + strlen(" T ");
		bool is_new;
		uint64_t *known = address_of(stacks, name, strcspn(name, " \t"), &is_new);
		*known = is_new ? address : 0;
	}
}

/* Each line is "[<0>] NAME+0xOFFSET/0xSIZE". */
bool ep_kernel_stack_read(struct ep_kernel_stacks *stacks, struct ep_thread_id thread,
			  ep_u64_vec *chain)
{
	if (!stacks->addresses.count)
		return false;
	EP_AUTO_FREE char *text = ep_read_line("/proc/%d/task/%d/stack", thread.pid, thread.tid);
	size_t first = chain->count;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *space = strchr(line, ' '), *plus = space ? strchr(space, '+') : NULL;
		bool is_new;
		uint64_t start =
			plus ? *address_of(stacks, space + 1, (size_t)(plus - space - 1), &is_new)
			     : 0;
		if (start) /* The innermost is not taken for a return address, so point inside. */
			ep_vec_push(chain,
				    start + strtoull(plus + 1, NULL, 16) - (chain->count == first));
		else /* The frames inside an unknown one would seem to be called by the next. */
			chain->count = first;
	}
	return chain->count > first;
}

void ep_kernel_stacks_free(struct ep_kernel_stacks *stacks)
{
	ep_pool_free(&stacks->names);
	ep_vec_free(&stacks->addresses);
}
