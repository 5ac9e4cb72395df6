#include "record/source/ptrace/kernel/programs.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbol/elf/elf_file.h"

/* How far after loading a call's number the C libraries make the call. */
#define NUMBER_TO_CALL 64

uint64_t ep_auxv_entry(pid_t tid, uint64_t type)
{
	EP_AUTO_FREE char *path = ep_format("/proc/%d/auxv", tid);
	size_t size = 0;
	EP_AUTO_FREE char *vector = ep_read_file(path, 4 * EP_KIB, &size);
	struct ep_words words = { (uint8_t *)vector, size / 8 };
	for (size_t i = 0; i + 1 < words.count; i += 2)
		if (ep_word(words, i) == type)
			return ep_word(words, i + 1);
	return 0;
}

/* The second number of a line such as "Uid:". */
static uint64_t effective_id(const char *status, const char *key)
{
	char *ids = (char *)ep_status_value(status, key);
	if (ids)
		strtoull(ids, &ids, 10);
	return ids ? strtoull(ids, NULL, 10) : UINT64_MAX;
}

static uint64_t flags_of(const char *status, const char *key)
{
	return strtoull(ep_status_value(status, key) ?: "", NULL, 16);
}

static bool is_privileged_tracer(void)
{
	EP_AUTO_FREE char *status = ep_read_line("/proc/self/status");
	return flags_of(status, "CapEff") >> CAP_SYS_PTRACE & 1;
}

/* Whether the file gives privilege that the thread lacks, and cannot get under this tracer. */
static bool lacks_privilege_of(pid_t tid, const char *program, const struct stat *file)
{
	bool sets_user = file->st_mode & S_ISUID;
	bool sets_group = (file->st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
	bool has_capabilities = getxattr(program, "security.capability", NULL, 0) > 0;
	struct statvfs mount;
	if (!(sets_user || sets_group || has_capabilities) || is_privileged_tracer() ||
	    (statvfs(program, &mount) == 0 && mount.f_flag & ST_NOSUID))
		return false;
	EP_AUTO_FREE char *status = ep_read_line("/proc/%d/status", tid);
	return !flags_of(status, "NoNewPrivs") &&
	       ((sets_user && effective_id(status, "Uid") != file->st_uid) ||
		(sets_group && effective_id(status, "Gid") != file->st_gid) ||
		(has_capabilities && !flags_of(status, "CapPrm")));
}

static bool has_unreadable_setuid(const char *path)
{
	DIR *folder = opendir(path);
	bool has = false;
	struct stat file;
	for (struct dirent *entry; folder && !has && (entry = readdir(folder));)
		has = entry->d_type != DT_LNK &&
		      fstatat(dirfd(folder), entry->d_name, &file, 0) == 0 &&
		      S_ISREG(file.st_mode) && file.st_mode & (S_ISUID | S_ISGID) &&
		      faccessat(dirfd(folder), entry->d_name, R_OK, 0) < 0 &&
		      faccessat(dirfd(folder), entry->d_name, X_OK, 0) == 0;
	if (folder)
		closedir(folder);
	return has;
}

bool ep_path_has_unreadable_setuid(void)
{
	EP_AUTO_FREE char *folders = ep_strdup(geteuid() ? getenv("PATH") ?: "" : "");
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));)
		if (has_unreadable_setuid(folder))
			return true;
	return false;
}

/* The tracer's path to the file that the thread names at this address; NULL if it is unreadable. */
static char *path_from_outside(struct ep_programs *programs, struct ep_thread_id id,
			       uint64_t address)
{
	char name[PATH_MAX] = "";
	int memory_fd = ep_proc_fd(programs->files, id, EP_PROC_MEM);
	if (pread(memory_fd, name, sizeof(name) - 1, (off_t)address) <= 0)
		return NULL;
	return ep_format("/proc/%d/%s/%s", id.tid, *name == '/' ? "root" : "cwd", name);
}

bool ep_program_gives_privilege(struct ep_programs *programs, struct ep_thread_id id, uint64_t path)
{
	EP_AUTO_FREE char *program = path_from_outside(programs, id, path);
	struct stat file;
	return program && stat(program, &file) == 0 && S_ISREG(file.st_mode) &&
	       lacks_privilege_of(id.tid, program, &file);
}

/* A script's name leads to another file than its interpreter. */
static uint64_t name_in_memory(struct ep_programs *programs, struct ep_thread_id id,
			       const struct stat *file)
{
	uint64_t address = ep_auxv_entry(id.tid, AT_EXECFN);
	EP_AUTO_FREE char *path = path_from_outside(programs, id, address);
	struct stat named;
	bool is_same = path && stat(path, &named) == 0 && named.st_ino == file->st_ino &&
		       named.st_dev == file->st_dev;
	return is_same ? address : 0;
}

/* LeakSanitizer attaches to every thread as the program ends. */
static bool is_sanitizer(const char *path)
{
	const char *name = ep_basename(path);
	return ep_starts_with(name, "libasan.") || ep_starts_with(name, "liblsan.") ||
	       ep_starts_with(name, "libclang_rt.asan");
}

static bool imports_ptrace(const struct ep_elf *file)
{
	struct ep_bytes names = ep_elf_section_bytes(file, ".dynstr", NULL);
	struct ep_bytes symbols = ep_elf_section_bytes(file, ".dynsym", NULL);
	if (!names.size || names.data[names.size - 1] || ep_elf_address_size(file) != 8)
		return false;
	if (memmem(names.data, names.size, "liblsan.so", strlen("liblsan.so")))
		return true;
	Elf64_Sym symbol;
	for (size_t at = 0; at + sizeof(symbol) <= symbols.size; at += sizeof(symbol)) {
		memcpy(&symbol, symbols.data + at, sizeof(symbol));
		const char *name = symbol.st_name < names.size
					   ? (const char *)names.data + symbol.st_name
					   : "";
		if ((symbol.st_shndx == SHN_UNDEF && strcmp(name, "ptrace") == 0) ||
		    strcmp(name, "__asan_init") == 0 || strcmp(name, "__lsan_init") == 0)
			return true;
	}
	return false;
}

/* A static program has the C library's wrapper only if something calls it. */
static bool contains_ptrace_call(const struct ep_elf *file)
{
#if defined(__aarch64__)
	static const uint32_t load[] = { 0xd2800008 | SYS_ptrace << 5 }; /* mov x8, #SYS_ptrace */
#else
	static const uint8_t load[] = { 0xb8, SYS_ptrace & 0xff, 0, 0,
					0 }; /* mov $SYS_ptrace, %eax */
#endif
	struct ep_bytes rest = ep_elf_section_bytes(file, ".text", NULL);
	for (const uint8_t *found;
	     rest.size && (found = memmem(rest.data, rest.size, load, sizeof(load)));) {
		rest.size -= (size_t)(found - rest.data) + sizeof(load);
		rest.data = found + sizeof(load);
		if (memmem(rest.data, EP_MIN(rest.size, NUMBER_TO_CALL), ep_call_instruction.data,
			   ep_call_instruction.size))
			return true;
	}
	return false;
}

static bool uses_ptrace(struct ep_programs *programs, const char *path, uint64_t device,
			uint64_t inode, bool is_program)
{
	uint64_t *known = ep_map_at(&programs->known, device << 40 ^ inode);
	if (*known)
		return *known - 1;
	EP_AUTO_ELF struct ep_elf *file = ep_elf_open(path);
	bool is_static = file && is_program && !ep_elf_section(file, ".interp", NULL);
	bool uses = file && (is_static ? contains_ptrace_call(file) : imports_ptrace(file));
	*known = 1u + uses;
	return uses;
}

static bool preloads_sanitizer(pid_t tid)
{
	const size_t largest_environment = 8 * EP_MIB;
	EP_AUTO_FREE char *path = ep_format("/proc/%d/environ", tid);
	size_t size = 0;
	EP_AUTO_FREE char *environment = ep_read_file(path, largest_environment, &size);
	for (char *entry = environment; entry && entry < environment + size;
	     entry += strlen(entry) + 1) {
		if (!ep_starts_with(entry, "LD_PRELOAD="))
			continue;
		for (char *rest = strchr(entry, '=') + 1, *name; (name = strsep(&rest, ": "));)
			if (is_sanitizer(name))
				return true;
		break;
	}
	return false;
}

struct ep_program_traits ep_program_inspect(struct ep_programs *programs, struct ep_thread_id id)
{
	EP_AUTO_FREE char *program = ep_format("/proc/%d/exe", id.tid);
	struct stat file;
	if (ep_proc_fd(programs->files, id, EP_PROC_MEM) < 0 || stat(program, &file) < 0)
		return (struct ep_program_traits){ EP_PROGRAM_UNREADABLE };
	if (lacks_privilege_of(id.tid, program, &file))
		return (struct ep_program_traits){ EP_PROGRAM_MISSED_PRIVILEGE,
						   .name = name_in_memory(programs, id, &file) };
	return (struct ep_program_traits){
		.uses_ptrace = uses_ptrace(programs, program, file.st_dev, file.st_ino, true) ||
			       preloads_sanitizer(id.tid)
	};
}

bool ep_library_uses_ptrace(struct ep_programs *programs, struct ep_thread_id id)
{
	EP_AUTO_FREE char *maps = ep_proc_read_maps(programs->files, id);
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		struct ep_mmap_record mapping;
		if (!strstr(line, "xp ") || !ep_parse_maps_line(line, &mapping) || !mapping.inode)
			continue;
		EP_AUTO_FREE char *path = ep_format("/proc/%d/root%s", id.tid, mapping.path);
		if (uses_ptrace(programs, path, makedev(mapping.major, mapping.minor),
				mapping.inode, false))
			return true;
	}
	return false;
}
