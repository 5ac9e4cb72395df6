#include "record/source/ptrace/release.h"

#include <elf.h>
#include <limits.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbol/elf/elf_file.h"

#define MAX_ENVIRONMENT_SIZE (8 * EP_MIB)

void ep_release_process(struct ep_tracer *tracer, struct ep_traced_process *process,
			const struct ep_tracee *current)
{
	process->is_leaving = true;
	if (current && process->threads == 1)
		return;
	ep_map_for(struct ep_tracee, tracee, &tracer->threads)
		if (tracee->process == process && tracee != current && !tracee->request)
			ep_tracee_interrupt(tracee, EP_REQUEST_RELEASE);
}

/* The second number of a line such as "Uid:". */
static uint64_t effective_id(const char *status, const char *key)
{
	char *ids = (char *)ep_status_value(status, key);
	if (ids)
		strtoull(ids, &ids, 10);
	return ids ? strtoull(ids, NULL, 10) : UINT64_MAX;
}

static bool is_set(const char *status, const char *key)
{
	const char *value = ep_status_value(status, key);
	return value && strtoull(value, NULL, 16);
}

/* Whether the exec gave less than it would have given to a process without a tracer. */
static bool missed_privilege(pid_t pid, const char *program, const struct stat *file)
{
	bool sets_user = file->st_mode & S_ISUID;
	bool sets_group = (file->st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
	bool has_capabilities = getxattr(program, "security.capability", NULL, 0) > 0;
	struct statvfs mount;
	if (!(sets_user || sets_group || has_capabilities) ||
	    (statvfs(program, &mount) == 0 && mount.f_flag & ST_NOSUID))
		return false;
	EP_AUTO_FREE char *status = ep_read_line("/proc/%d/status", pid);
	return !is_set(status, "NoNewPrivs") &&
	       ((sets_user && effective_id(status, "Uid") != file->st_uid) ||
		(sets_group && effective_id(status, "Gid") != file->st_gid) ||
		(has_capabilities && !is_set(status, "CapPrm")));
}

/* The address of the name that the exec was given, if that leads to this file; else 0. */
static uint64_t given_name(const struct ep_tracee *tracee, const struct stat *file)
{
	EP_AUTO_FREE char *path = ep_format("/proc/%d/auxv", tracee->tid);
	size_t size = 0;
	EP_AUTO_FREE char *vector = ep_read_file(path, 4 * EP_KIB, &size);
	struct ep_words words = { (uint8_t *)vector, size / 8 };
	uint64_t address = 0;
	for (size_t i = 0; i + 1 < words.count; i += 2)
		if (ep_word(words, i) == AT_EXECFN)
			address = ep_word(words, i + 1);
	char name[PATH_MAX] = "";
	if (pread(tracee->process->memory_fd, name, sizeof(name) - 1, (off_t)address) <= 0)
		return 0;
	EP_AUTO_FREE char *seen =
		ep_format("/proc/%d/%s/%s", tracee->tid, *name == '/' ? "root" : "cwd", name);
	struct stat named;
	bool is_same = stat(seen, &named) == 0 && named.st_ino == file->st_ino &&
		       named.st_dev == file->st_dev;
	return is_same ? address : 0;
}

/* The program has not run an instruction yet. Its first ones become a second exec of itself, with
 * the same arguments and environment, which it makes once it has been let go. */
static bool arrange_second_exec(const struct ep_tracee *tracee, struct ep_user_regs *regs,
				const struct stat *file)
{
	static const char self[] = "/proc/self/exe";
	int memory_fd = tracee->process->memory_fd;
	uint64_t sp = ep_regs_sp(regs), name = given_name(tracee, file), argc;
	if (!name) {
		name = sp - EP_ALIGN8(sizeof(self));
		if (!ep_write_memory(tracee->tid, name, self, sizeof(self)))
			return false;
	}
	if (ep_pread_full(memory_fd, &argc, sizeof(argc), sp) != sizeof(argc))
		return false;
	struct ep_bytes code = ep_regs_prepare_exec(regs, name, sp + 8, sp + 8 * (argc + 2));
	if (!ep_write_memory(tracee->tid, ep_regs_pc(regs), code.data, code.size))
		return false;
	ep_regs_set(tracee->tid, regs);
	return true;
}

static bool has_text(const void *bytes, size_t size, const char *text, size_t length)
{
	return size && memmem(bytes, size, text, length);
}

#define HAS_SYMBOL(strings, name) \
	has_text((strings).data, (strings).size, "\0" name, sizeof(name) + 1)

/* Debuggers, tracers, and programs that LeakSanitizer will stop as they exit. */
static bool may_use_ptrace(pid_t pid, const char *program)
{
	EP_AUTO_ELF struct ep_elf *file = ep_elf_open(program);
	struct ep_bytes names =
		file ? ep_elf_section_bytes(file, ".dynstr", NULL) : (struct ep_bytes){ 0 };
	if (HAS_SYMBOL(names, "ptrace") || HAS_SYMBOL(names, "__asan_init") ||
	    HAS_SYMBOL(names, "__lsan_init") || has_text(names.data, names.size, "liblsan.so", 10))
		return true;
	EP_AUTO_FREE char *path = ep_format("/proc/%d/environ", pid);
	size_t size = 0;
	EP_AUTO_FREE char *environment = ep_read_file(path, MAX_ENVIRONMENT_SIZE, &size);
	for (const char *entry = environment; entry && entry < environment + size;
	     entry += strlen(entry) + 1)
		if (ep_starts_with(entry, "LD_PRELOAD="))
			return strstr(entry, "libasan") || strstr(entry, "liblsan");
	return false;
}

void ep_release_check_program(struct ep_tracer *tracer, struct ep_tracee *tracee,
			      struct ep_user_regs *regs)
{
	struct ep_traced_process *process = tracee->process;
	EP_AUTO_FREE char *program = ep_format("/proc/%d/exe", tracee->tid);
	const char *name = tracee->stat.name, *news;
	struct stat file;
	if (process->memory_fd < 0 || stat(program, &file) < 0)
		news = "may not be read, so it was let go; if it is setuid, it ran without its "
		       "privilege";
	else if (missed_privilege(tracee->tid, program, &file))
		news = regs && arrange_second_exec(tracee, regs, &file)
			       ? "gains privilege, which it could not under ptrace, so it was let "
				 "go"
			       : "ran without its privilege, as it was started under ptrace";
	else if (!regs)
		news = "is a 32-bit program, so it was let go";
	else {
		process->is_guarded = may_use_ptrace(tracee->tid, program);
		if (process->is_guarded)
			ep_note(&tracer->notes,
				"%s may use ptrace itself, so its system calls are watched, which "
				"slows them",
				name);
		return;
	}
	ep_note(&tracer->notes, "%s %s; it and its children are not sampled", name, news);
	ep_release_process(tracer, process, tracee);
}

/* The thread that the call is about to put under another tracer; 0 for none. */
static pid_t next_to_be_traced(const struct ep_tracee *tracee, const struct ep_syscall *call)
{
	/* LeakSanitizer's helper, which attaches to every thread. */
	if (call->number == SYS_clone && call->args[0] & CLONE_UNTRACED)
		return tracee->tid;
	if (call->number != SYS_ptrace)
		return 0;
	if (call->args[0] == PTRACE_TRACEME)
		return tracee->tid;
	bool attaches = call->args[0] == PTRACE_ATTACH || call->args[0] == PTRACE_SEIZE;
	return attaches ? (pid_t)call->args[1] : 0;
}

void ep_release_check_call(struct ep_tracer *tracer, struct ep_tracee *tracee,
			   const struct ep_syscall *call)
{
	pid_t tid = next_to_be_traced(tracee, call);
	struct ep_tracee *wanted = ep_map_get_pointer(&tracer->threads, (uint64_t)tid);
	if (!wanted)
		return;
	ep_note(&tracer->notes,
		"%s uses ptrace itself, so the process that it traces was let go, and is not "
		"sampled from then on",
		tracee->stat.name);
	ep_release_process(tracer, wanted->process,
			   wanted->process == tracee->process ? tracee : NULL);
	tracee->held_for = wanted->process->pid;
	ep_vec_push(&tracer->held, (uint32_t)tracee->tid);
}
