/* The recorded machine at one moment: its threads, their address spaces, and the kernel's. */
#pragma once
#include "lib/event/build.h"
#include "lib/resolve/space.h"
#include "lib/symbol/dso/dsos.h"

/* Threads can be sampled after their EXIT record, so this many are remembered past it. */
#define EP_REMEMBERED_EXITS 1024

struct ep_process {
	uint32_t pid;
	uint32_t threads, live_threads;
	uint64_t program_start,
		program_end;   /* The code of its executable: the first that it mapped. */
	struct ep_space space; /* Its code. */
	struct ep_space data;  /* Its other mappings, if records are kept. */
};

struct ep_thread {
	uint32_t tid;
	bool named;	      /* If not, `comm` is made up from the tid, or is yet to come. */
	uint64_t exit_number; /* 0 while it lives. */
	uint64_t exit_time;
	char *comm;
	/* For the resolver: comm's number in the catalog of that generation. Cleared with a new
	 * comm. */
	uint32_t comm_string, comm_generation;
	struct ep_process *process;
};

/* Set the first four, and zero the rest. */
struct ep_machine {
	struct ep_dsos *dsos; /* If NULL, mappings have no objects. */
	const struct ep_evlist *evlist;
	bool keeps_records; /* For ep_machine_describe(). */
	bool unmaps_ended;  /* Whether ep_machine_unmap_ended() is called at each exit. */
	struct ep_map threads, processes; /* By tid and pid. */
	/* Modules and BPF programs are looked up first, as the kernel's own range can span them. */
	struct ep_space modules;
	struct ep_mapping kernel;
	struct ep_map
		coming_comms;  /* By tid: its name in a COMM record that is yet to be applied. */
	struct ep_map cgroups; /* Their records by ID, if records are kept. */
	uint64_t last_version;
	uint64_t exits, unmapped_exits;
	uint32_t exited[EP_REMEMBERED_EXITS];
};

/* Applies a record that changes the machine, and ignores others. False if it is malformed. */
bool ep_machine_apply(struct ep_machine *machine, const struct ep_record *record);
/* Takes a COMM record ahead of its turn. A thread that is sampled before it has any name gets this
 * one, as in perf. */
void ep_machine_expect_comm(struct ep_machine *machine, const struct ep_record *record);
/* Adds it if it is unknown. It lasts until the next record is applied. */
struct ep_thread *ep_machine_thread(struct ep_machine *machine, uint32_t pid, uint32_t tid);
/* NULL if nothing is there. modules.version changes whenever the answer may. */
const struct ep_mapping *ep_machine_find_kernel(const struct ep_machine *machine, uint64_t address);
/* Whether a mapping record describes code of this machine, and not data or a guest's. */
bool ep_mapping_holds_code(const struct ep_record *record, const struct ep_mmap_record *mmap);
/* The object that such a record maps. */
struct ep_dso *ep_machine_mapped_dso(struct ep_machine *machine, const struct ep_record *record,
				     struct ep_mmap_record *mmap);
/* Whether the known mapping at the record's address is the one in the record. If not, that range is
 * unmapped. */
bool ep_machine_confirm(struct ep_machine *machine, const struct ep_mmap_record *mmap);
/* Drops the mappings of the processes that ended a moment or more before `now`, so that their
 * objects can be freed. Their threads keep their names. */
void ep_machine_unmap_ended(struct ep_machine *machine, uint64_t now);
/* Makes the records that bring a reader to this state, for a file that begins now. */
void ep_machine_describe(const struct ep_machine *machine, ep_buffer *records);
void ep_machine_free(struct ep_machine *machine);
