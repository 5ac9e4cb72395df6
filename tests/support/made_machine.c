#include "tests/support/made_machine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "lib/base/text.h"
#include "tests/support/unit.h"

#define CPUS 4
#define COMMAND 1234

/* The first version that takes the attr. */
static int version_needed(const struct perf_event_attr *attr)
{
	uint64_t fields = attr->sample_type, branches = attr->branch_sample_type;
	const struct {
		bool used;
		int since;
	} features[] = {
		{ attr->inherit && fields & PERF_SAMPLE_READ, EP_LINUX(6, 12) },
		{ branches & EP_BRANCH_COUNTERS, EP_LINUX(6, 8) },
		{ attr->read_format & EP_FORMAT_LOST, EP_LINUX(6, 0) },
		{ attr->build_id || fields & PERF_SAMPLE_WEIGHT_STRUCT, EP_LINUX(5, 12) },
		{ fields & (PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE),
		  EP_LINUX(5, 11) },
		{ attr->cgroup || fields & PERF_SAMPLE_CGROUP, EP_LINUX(5, 7) },
		{ branches & PERF_SAMPLE_BRANCH_HW_INDEX, EP_LINUX(5, 7) },
		{ attr->ksymbol, EP_LINUX(5, 1) },
		{ fields & PERF_SAMPLE_PHYS_ADDR, EP_LINUX(4, 14) },
		{ attr->namespaces, EP_LINUX(4, 12) },
		{ attr->sample_max_stack, EP_LINUX(4, 8) },
		{ attr->write_backward, EP_LINUX(4, 7) },
		{ attr->context_switch, EP_LINUX(4, 3) },
		{ attr->use_clockid, EP_LINUX(4, 1) },
		{ fields & PERF_SAMPLE_REGS_INTR, EP_LINUX(3, 19) },
		{ attr->mmap2 || attr->comm_exec, EP_LINUX(3, 16) },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(features); i++)
		if (features[i].used)
			return features[i].since;
	return 0;
}

static int hardware_open_error(struct ep_made_machine *m, const struct perf_event_attr *attr)
{
	const struct ep_made_kernel *kernel = &m->kernel;
	if (!kernel->counters)
		return ENOENT;
	if (attr->precise_ip > kernel->most_precision ||
	    (kernel->cannot_sample && attr->sample_period) ||
	    (kernel->cannot_count_guests && !attr->exclude_guest))
		return EOPNOTSUPP;
	return m->in_group < kernel->counters ? 0 : EINVAL;
}

/* In the order of the kernel's checks. */
static int open_error(struct ep_made_machine *m, const struct perf_event_attr *attr, pid_t pid,
		      unsigned long flags)
{
	const struct ep_made_kernel *kernel = &m->kernel;
	int level = kernel->unprivileged ? kernel->paranoid : -1;
	if (flags & ~(PERF_FLAG_FD_CLOEXEC | PERF_FLAG_PID_CGROUP))
		return EINVAL;
	if (kernel->refuses_with)
		return kernel->refuses_with;
	if (kernel->forbids_all_from && level >= kernel->forbids_all_from)
		return EACCES;
	if (kernel->version && kernel->version < version_needed(attr))
		return EINVAL;
	if ((level > 1 && !attr->exclude_kernel) || (level > 0 && pid == -1))
		return EACCES;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return attr->branch_sample_type ? EOPNOTSUPP : 0;
	return hardware_open_error(m, attr);
}

static int made_open(void *context, const struct perf_event_attr *attr, pid_t pid, int cpu,
		     int group_fd, unsigned long flags)
{
	struct ep_made_machine *m = context;
	if (group_fd < 0)
		m->in_group = 0;
	int code = open_error(m, attr, pid, flags);
	errno = code;
	if (code)
		return -1;
	m->in_group += attr->type != PERF_TYPE_SOFTWARE;
	return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static int made_ioctl(void *context, int fd, unsigned long request, const void *argument)
{
	if (request == PERF_EVENT_IOC_ID)
		*(uint64_t *)argument = (uint64_t)fd;
	return 0;
}

void ep_made_file(const char *path, const char *text)
{
	EP_AUTO_FREE char *name = ep_format("root/%s", path);
	ep_test_write(name, text, strlen(text));
}

void ep_made_pmu(const char *name, const char *files)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec lines = { 0 };
	ep_text_split(&lines, files, '\n');
	ep_vec_for(line, &lines) {
		int length = (int)strcspn(*line, " ");
		EP_AUTO_FREE char *path =
			ep_format("sys/bus/event_source/devices/%s/%.*s", name, length, *line);
		EP_AUTO_FREE char *text = ep_format("%s\n", *line + length + !!(*line)[length]);
		ep_made_file(path, text);
	}
}

struct ep_made_machine *ep_made_machine_new(struct ep_made_kernel kernel)
{
	struct ep_made_machine *m = ep_new(struct ep_made_machine);
	m->kernel = kernel;
	m->system = (struct ep_system){ ep_test_path("root"), made_open, made_ioctl, m };
	m->options.system = &m->system;
	m->target = (struct ep_target){ .is_command = true, .inherit = true };
	ep_vec_push(&m->target.threads, { COMMAND, COMMAND });
	for (int cpu = 0; cpu < CPUS; cpu++) {
		ep_vec_push(&m->target.online, cpu);
		ep_vec_push(&m->target.cpus, cpu);
	}
	EP_AUTO_FREE char *level = ep_format("%d\n", kernel.paranoid);
	ep_made_file("proc/sys/kernel/perf_event_paranoid", level);
	ep_made_file("proc/self/status", kernel.unprivileged ? "Name:\tx\nCapEff:\t0\n"
							     : "Name:\tx\nCapEff:\t1ffffffffff\n");
	return m;
}

void ep_made_machine_free(struct ep_made_machine *m)
{
	ep_events_free(m->events);
	ep_event_options_free(&m->options);
	ep_target_free(&m->target);
	ep_notes_free(&m->notes);
	free(m);
}

int ep_made_parse(struct ep_made_machine *m, const char *text)
{
	ep_events_free(m->events);
	ep_notes_free(&m->notes);
	m->events = ep_events_parse(&m->options, text, &m->notes, &m->err);
	return m->events ? 0 : -1;
}

int ep_made_open(struct ep_made_machine *m, const char *text)
{
	if (ep_made_parse(m, text) < 0 ||
	    ep_events_configure_sampling(m->events, &m->sampling, &m->target, &m->err) < 0)
		return -1;
	return ep_events_open(m->events, &m->target, &m->err);
}

const struct ep_evsel *ep_made_evsel(const struct ep_made_machine *m, size_t index)
{
	const struct ep_evlist *evlist = ep_events_evlist(m->events);
	ck_assert_uint_lt(index, evlist->evsels.count);
	return evlist->evsels.items[index];
}

static ep_buffer *fresh_text(void)
{
	static ep_buffer text;
	text.count = 0;
	return &text;
}

const char *ep_made_names(const struct ep_made_machine *m)
{
	ep_buffer *text = fresh_text();
	size_t count = ep_events_evlist(m->events)->evsels.count;
	for (size_t i = 0; i < count; i++) {
		const struct ep_evsel *evsel = ep_made_evsel(m, i);
		bool leads = evsel->leader == i;
		bool continues = i + 1 < count && ep_made_evsel(m, i + 1)->leader == evsel->leader;
		ep_buffer_printf(text, "%s%s%s%s", i ? " " : "", leads && continues ? "{" : "",
				 evsel->name, !leads && !continues ? "}" : "");
	}
	return ep_buffer_string(text);
}

const char *ep_made_notes(const struct ep_made_machine *m)
{
	ep_buffer *text = fresh_text();
	ep_vec_for(line, &m->notes.lines)
		ep_buffer_printf(text, "%s\n", *line);
	return ep_buffer_string(text);
}

const char *ep_made_error(const struct ep_made_machine *m)
{
	ep_buffer *text = fresh_text();
	ep_buffer_printf(text, "%s; %s", m->err.cause, m->err.remedy);
	return ep_buffer_string(text);
}
