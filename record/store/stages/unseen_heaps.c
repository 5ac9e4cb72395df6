#include "lib/base/text.h"
#include "record/store/stages/stages.h"

/* A program that has run this long would have loaded the library. */
#define LOADING_NS (500 * EP_NS_PER_MS)
#define BY_FAULTS "'evprof record -e page-faults -g' shows what first touches its memory"

enum linkage {
	UNKNOWN,
	DYNAMIC,
	STATIC,
	GO
};

/* What a process has run since its last exec. */
struct program {
	uint64_t began;
	bool has_file, is_explained; /* The library has loaded, or a remark says why not. */
	char name[16];
};

struct unseen {
	struct ep_stage stage;
	struct ep_map programs; /* By pid. */
	struct ep_pool paths, remarks;
	EP_VEC(uint8_t) linkages; /* By path. */
	uint64_t time;
};

static void pass_remark(struct unseen *u, const char *text)
{
	EP_AUTO_BUFFER ep_buffer bytes = { 0 };
	ep_build_heap(&(struct ep_record_builder){ &bytes,
						   &u->stage.context->evlist->evsels.items[0]->attr,
						   { u->time } },
		      &(struct ep_heap_record){ EP_HEAP_RECORD_UNSEEN, .text = text });
	ep_stage_pass_records(&u->stage, &bytes);
}

static void remark(struct unseen *u, const struct program *program, const char *what,
		   const char *advice)
{
	EP_AUTO_FREE char *text = ep_format("%s %s; %s", program->name, what, advice);
	size_t known = ep_pool_count(&u->remarks);
	if (known > EP_MAX_NOTES || ep_pool_add_string(&u->remarks, text) < known)
		return;
	ep_note(u->stage.context->notes, "%s", text);
	pass_remark(u, text);
}

static void explain_absence(struct unseen *u, struct program *program)
{
	if (!program->is_explained)
		remark(u, program,
		       "did not load evprof's library, so its heap is not seen. It may be static "
		       "or "
		       "set-user-ID, or run as another user or in a container",
		       "start evprof there, as that user");
	program->is_explained = true;
}

static void end_program(struct unseen *u, uint32_t pid)
{
	struct program *program = ep_map_get_pointer(&u->programs, pid);
	if (program)
		explain_absence(u, program);
	free(program);
	ep_map_remove(&u->programs, pid);
}

static enum linkage linkage_of(struct unseen *u, const char *path)
{
	uint8_t *known = ep_vec_at(&u->linkages, ep_pool_add_string(&u->paths, path));
	EP_AUTO_ELF struct ep_elf *file = *known ? NULL : ep_elf_open(path);
	if (file)
		*known = ep_elf_section(file, ".go.buildinfo", NULL) ? GO
			 : ep_elf_section(file, ".interp", NULL) ||
					 ep_starts_with(ep_basename(path), "ld-")
				 ? DYNAMIC
				 : STATIC;
	return *known;
}

/* A program's first mapping is its own file. */
static void add_mapping(struct unseen *u, struct program *program, const char *path)
{
	enum linkage linkage = program->has_file ? DYNAMIC : linkage_of(u, path);
	program->has_file = true;
	program->is_explained |= linkage >= STATIC;
	if (linkage == GO)
		remark(u, program, "is a Go program, whose heap evprof cannot see",
		       "have runtime/pprof write a heap profile, which 'evprof report' reads");
	if (linkage == STATIC)
		remark(u, program, "is linked statically, so evprof cannot see its heap",
		       "link it dynamically, or " BY_FAULTS);
	const char *advice = ep_runtime_heap_advice(path);
	if (advice)
		remark(u, program,
		       "keeps its objects in a heap of its own, which evprof cannot see", advice);
}

static void add_heap_record(struct unseen *u, const struct ep_heap_record *record)
{
	struct program *program = ep_map_get_pointer(&u->programs, record->pid);
	if (program && record->kind == EP_HEAP_RECORD_EXIT && !record->first)
		end_program(u, record->pid);
	if (!program || record->kind != EP_HEAP_RECORD_HELLO)
		return;
	program->is_explained = true;
	if (record->first)
		remark(u, program,
		       "has an allocator built in, so evprof sees only the regions that this maps",
		       "link the allocator as a shared library, or " BY_FAULTS);
}

static void add_record(struct unseen *u, const struct ep_record *record)
{
	const struct ep_store_context *context = u->stage.context;
	struct ep_comm_record comm;
	struct ep_mmap_record mmap;
	struct ep_heap_record heap;
	struct program *program;
	u->time = EP_MAX(u->time, ep_record_time(context->evlist, record));
	if (record->type == PERF_RECORD_COMM && ep_parse_comm(record, &comm) && comm.exec &&
	    context->target->is_command && !context->target->cpu_wide) {
		end_program(u, comm.pid);
		program = ep_memdup(&(struct program){ u->time }, sizeof(*program));
		memcpy(program->name, comm.name, strnlen(comm.name, sizeof(program->name) - 1));
		ep_map_set_pointer(&u->programs, comm.pid, program);
	} else if (record->type == PERF_RECORD_MMAP2 && ep_parse_mmap(record, &mmap) &&
		   mmap.executable && *mmap.path == '/' &&
		   (program = ep_map_get_pointer(&u->programs, mmap.pid))) {
		add_mapping(u, program, mmap.path);
	} else if (record->type == EP_RECORD_HEAP && ep_parse_heap(record, &heap)) {
		add_heap_record(u, &heap);
	}
}

static void forget_programs(struct unseen *u)
{
	ep_map_for(struct program, program, &u->programs)
		free(program);
	ep_map_free(&u->programs);
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct unseen *u = (struct unseen *)stage;
	if (message->kind == EP_STAGE_RECORD)
		add_record(u, &message->record);
	if (message->kind == EP_STAGE_END_RUN || message->kind == EP_STAGE_CUT_RUN)
		ep_map_for(struct program, program, &u->programs)
			if (message->time > program->began + LOADING_NS)
				explain_absence(u, program);
	if (message->kind == EP_STAGE_END_RUN)
		forget_programs(u);
	ep_stage_pass(stage, message);
	for (uint32_t i = 1; message->kind == EP_STAGE_FILE_BEGUN && i < ep_pool_count(&u->remarks);
	     i++)
		pass_remark(u, ep_pool_string(&u->remarks, i));
}

static void destroy(struct ep_stage *stage)
{
	struct unseen *u = (struct unseen *)stage;
	forget_programs(u);
	ep_pool_free(&u->paths);
	ep_pool_free(&u->remarks);
	ep_vec_free(&u->linkages);
}

struct ep_stage *ep_unseen_heap_stage_new(const struct ep_store_context *context)
{
	if (!context->sampling->heap.is_wanted)
		return NULL;
	return ep_memdup(&(struct unseen){ { take, destroy, context } }, sizeof(struct unseen));
}
