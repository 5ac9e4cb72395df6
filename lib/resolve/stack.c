#include "lib/resolve/stack.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/base/text.h"
#include "lib/resolve/interp_frames.h"
#include "lib/unwind/memo.h"

#define KNOWN_CHAINS (1 << 18)
#define RECENT_THREADS 64

/* The last stack of a thread, or of another that shares its place. */
struct ep_recent_stack {
	uint64_t version; /* Of its address space. */
	struct ep_unwind_memo memo;
	ep_u32_vec frames; /* Those of the memo, in the catalog. */
};

/* An answer that is remembered. */
enum {
	UNKNOWN,
	NO,
	YES
};

/* A recent callchain, until another with the same place in the table replaces it. */
struct ep_known_chain {
	uint64_t key;
	uint32_t check, node;
};

/* A callchain, cut at its markers. */
struct chain {
	struct ep_words kernel, user;
	bool is_cut; /* It is as long as the kernel allows. */
};

static enum ep_code_mode mode_of(const struct ep_sample *sample)
{
	switch (ep_sample_cpumode(sample)) {
	case PERF_RECORD_MISC_USER:
		return EP_MODE_USER;
	case PERF_RECORD_MISC_KERNEL:
		return EP_MODE_KERNEL;
	default:
		return EP_MODE_OTHER;
	}
}

bool ep_stack_is_deferred(const struct ep_sample *sample, uint64_t *cookie)
{
	struct ep_words chain = sample->callchain;
	if (chain.count < 2 || ep_word(chain, chain.count - 2) != EP_CONTEXT_USER_DEFERRED)
		return false;
	*cookie = ep_word(chain, chain.count - 1);
	return true;
}

static struct chain split_chain(const struct ep_stack_builder *builder,
				const struct ep_sample *sample, struct ep_words deferred)
{
	struct chain chain = { .user = deferred };
	struct ep_words elsewhere = { 0 }; /* A guest's or a hypervisor's, or the cookie. */
	struct ep_words *part = mode_of(sample) == EP_MODE_KERNEL ? &chain.kernel : &chain.user;
	for (size_t start = 0, end; start < sample->callchain.count; start = end + 1) {
		for (end = start; end < sample->callchain.count; end++)
			if (ep_word(sample->callchain, end) >= (uint64_t)PERF_CONTEXT_MAX)
				break;
		if (!part->count)
			*part = (struct ep_words){ sample->callchain.data + 8 * start,
						   end - start };
		uint64_t marker =
			end < sample->callchain.count ? ep_word(sample->callchain, end) : 0;
		part = marker == (uint64_t)PERF_CONTEXT_KERNEL ? &chain.kernel
		       : marker == (uint64_t)PERF_CONTEXT_USER ? &chain.user
							       : &elsewhere;
	}
	size_t limit = sample->evsel->attr.sample_max_stack ? sample->evsel->attr.sample_max_stack
							    : builder->max_callchain;
	/* A longer chain was made by a tool or under a higher limit, so its length does not show a
	 * cut. */
	chain.is_cut = (deferred.count ? 0 : chain.kernel.count) + chain.user.count == limit;
	return chain;
}

static void push(struct ep_stack_builder *builder, enum ep_code_mode mode, uint64_t address,
		 bool is_return)
{
	ep_vec_push(&builder->list, ep_frames_at(builder->frames, mode, address, is_return));
}

/* A part starts where the code was interrupted. In the sample's own mode that is the leaf again,
 * though a precise event's leaf lies a little before it. */
static void push_part(struct ep_stack_builder *builder, const struct ep_sample *sample,
		      enum ep_code_mode mode, struct ep_words part)
{
	if (!part.count)
		return;
	bool is_leafs = mode == mode_of(sample);
	if (!is_leafs || (ep_word(part, 0) != sample->ip && !sample->evsel->attr.precise_ip))
		push(builder, mode, ep_word(part, 0), is_leafs);
	ep_frames_append_callers(builder->frames, mode,
				 (struct ep_words){ part.data + 8, part.count - 1 },
				 &builder->list);
}

static struct ep_recent_stack *recent_stack(struct ep_stack_builder *builder, uint32_t tid)
{
	if (!builder->recent_stacks)
		builder->recent_stacks =
			ep_alloc_zeroed(RECENT_THREADS, sizeof(*builder->recent_stacks));
	struct ep_recent_stack *recent = &builder->recent_stacks[tid % RECENT_THREADS];
	uint64_t version = ep_frames_version(builder->frames, EP_MODE_USER);
	if (recent->version != version)
		recent->memo.frames.count = 0;
	recent->version = version;
	return recent;
}

static enum ep_stack_state push_unwound(struct ep_stack_builder *builder,
					const struct ep_sample *sample, const struct chain *chain)
{
	if (!builder->unwound)
		builder->unwound = ep_realloc(NULL, EP_MAX_STACK_DEPTH, sizeof(*builder->unwound));
	struct ep_recent_stack *recent = recent_stack(builder, sample->tid);
	struct ep_unwind_input input = {
		.register_mask = sample->evsel->attr.sample_regs_user,
		.registers = sample->user_regs,
		.stack = sample->stack_dump,
		.chain = chain->user,
		.find_code = ep_frames_find_code,
		.context = builder->frames,
		.memo = &recent->memo,
	};
	size_t count = 0;
	enum ep_stack_state state = ep_unwind(builder->unwinder, &input, builder->unwound, &count);
	for (size_t i = mode_of(sample) == EP_MODE_USER; i < count - recent->memo.reused; i++)
		push(builder, EP_MODE_USER, builder->unwound[i].address,
		     builder->unwound[i].is_return);
	builder->unwound_count = count;
	ep_u32_vec *list = &builder->list;
	ep_vec_reserve(list, list->count + recent->memo.reused);
	for (size_t i = recent->memo.reused; i--;)
		list->items[list->count++] = recent->frames.items[i];
	recent->frames.count = recent->memo.reused;
	while (recent->frames.count < recent->memo.frames.count)
		ep_vec_push(&recent->frames, list->items[list->count - 1 - recent->frames.count]);
	return state;
}

static bool has_prefix_in(const char *text, const char *const *prefixes)
{
	while (*prefixes && !ep_starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

/* The C library keeps no frame pointers, so a complete chain ends just inside it, in a function
 * that has no name without its debug file. Code whose binary is missing cannot be judged. */
static bool may_start_a_thread(const struct ep_stack_builder *builder,
			       const struct ep_function *function)
{
	const struct ep_catalog *catalog = builder->catalog;
	struct ep_dso *dso = ep_frames_dso(builder->frames, function->object);
	static const char *const libraries[] = { "libc.so", "libc-2", "libpthread", "ld-", NULL };
	static const char *const names[] = { "_start",	       "__libc_start",	 "libc_start",
					     "start_thread",   "thread_start",	 "clone",
					     "__clone",	       "__start_thread", "runtime.goexit",
					     "runtime.mstart", "runtime.rt0_go", NULL };
	const char *name = ep_catalog_string(catalog, function->name);
	const char *object =
		ep_catalog_string(catalog, catalog->objects.items[function->object].name);
	bool has_binary = catalog->objects.items[function->object].kind == EP_OBJECT_JIT ||
			  (dso && ep_dso_elf(dso));
	if ((!function->name && !has_binary) || strcmp(name, "main") == 0 ||
	    strcmp(name, "start") == 0)
		return true;
	return has_prefix_in(name, names) || (has_prefix_in(object, libraries) &&
					      (!function->name || ep_starts_with(name, "_dl_")));
}

/* Neither frame pointers nor branch records say where a stack ends: judge by where they got to. */
static bool reaches_the_start(struct ep_stack_builder *builder, size_t first_user_frame)
{
	const struct ep_catalog *catalog = builder->catalog;
	ep_u32_vec *list = &builder->list;
	/* Past the last frame pointer, the kernel's walk reads one or two words that are no code.
	 */
	while (list->count > first_user_frame + 1 &&
	       ep_frame_object(catalog, &catalog->frames.items[*ep_vec_last(list)])->kind ==
		       EP_OBJECT_UNKNOWN)
		list->count--;
	if (list->count < first_user_frame + 2)
		return false;
	uint32_t function = catalog->frames.items[*ep_vec_last(list)].function;
	uint8_t *known = ep_vec_at(&builder->starts_threads, function);
	if (*known == UNKNOWN)
		*known =
			may_start_a_thread(builder, &catalog->functions.items[function]) ? YES : NO;
	return *known == YES;
}

/* Whether a function in the user's chain had no frame record, and so has lost its caller. A chain
 * that was unwound and then exported has an address in no code wherever it has a gap. */
static bool lacks_a_caller(struct ep_stack_builder *builder, const struct ep_sample *sample,
			   size_t first_user_frame)
{
	bool was_unwound = sample->evsel->attr.sample_stack_user;
	const struct ep_catalog *catalog = builder->catalog;
	for (size_t i = first_user_frame; builder->unwinder && i + 1 < builder->list.count; i++) {
		const struct ep_frame *frame = &catalog->frames.items[builder->list.items[i]];
		if (was_unwound && ep_frame_object(catalog, frame)->kind != EP_OBJECT_UNKNOWN)
			continue;
		uint8_t *known = ep_vec_at(&builder->skips_callers, builder->list.items[i]);
		if (*known == UNKNOWN) {
			struct ep_code_place place = {
				ep_frames_dso(builder->frames,
					      ep_frame_function(catalog, frame)->object),
				frame->address
			};
			*known = !place.dso || ep_unwinder_skips_caller(builder->unwinder, &place,
									frame->is_return)
					 ? YES
					 : NO;
		}
		if (*known == YES)
			return true;
	}
	return false;
}

static bool branches_are_calls(const struct ep_sample *sample)
{
	return sample->fields & PERF_SAMPLE_BRANCH_STACK &&
	       sample->evsel->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static enum ep_stack_state push_callers(struct ep_stack_builder *builder,
					const struct ep_sample *sample, struct ep_words deferred)
{
	const struct perf_event_attr *attr = &sample->evsel->attr;
	if (!(sample->fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) &&
	    !branches_are_calls(sample))
		return EP_STACK_ABSENT;
	if (!sample->ip && ep_evsel_has_waits(sample->evsel))
		return EP_STACK_ABSENT; /* Only the thread that waited is known. */
	struct chain chain = split_chain(builder, sample, deferred);
	push_part(builder, sample, EP_MODE_KERNEL, chain.kernel);
	if (chain.is_cut && !chain.user.count)
		return EP_STACK_TRUNCATED; /* Nothing joins the user's frames to these. */

	bool has_dump = sample->fields & PERF_SAMPLE_STACK_USER;
	bool has_user_state = sample->user_regs.abi != PERF_SAMPLE_REGS_ABI_NONE;
	/* A 32-bit process is not unwound, and nothing checks its chain. */
	bool is_narrow =
		has_dump && sample->user_regs.abi == PERF_SAMPLE_REGS_ABI_32 && chain.user.count;
	if (has_dump && has_user_state && builder->unwinder && !is_narrow)
		return push_unwound(builder, sample, &chain);

	bool in_user = mode_of(sample) == EP_MODE_USER;
	size_t first_user_frame = in_user ? 0 : builder->list.count;
	if (branches_are_calls(sample) && sample->branches.count) {
		chain.user.count = EP_MIN(chain.user.count, 1);
		push_part(builder, sample, EP_MODE_USER, chain.user);
		for (size_t i = 0; i < sample->branches.count; i += EP_WORDS_PER_BRANCH)
			push(builder, EP_MODE_USER, ep_word(sample->branches, i), false);
		return reaches_the_start(builder, first_user_frame) ? EP_STACK_COMPLETE
								    : EP_STACK_TRUNCATED;
	}
	uint64_t cookie;
	if (chain.user.count) {
		push_part(builder, sample, EP_MODE_USER, chain.user);
		if (chain.is_cut)
			return EP_STACK_TRUNCATED;
		bool is_whole = reaches_the_start(builder, first_user_frame) && !is_narrow &&
				!lacks_a_caller(builder, sample, first_user_frame);
		return is_whole ? EP_STACK_COMPLETE : EP_STACK_BROKEN;
	}
	if (ep_stack_is_deferred(sample, &cookie))
		return EP_STACK_TRUNCATED;
	if (attr->exclude_callchain_user && !has_dump)
		return EP_STACK_ABSENT;
	/* A kernel thread has no user part. */
	return chain.kernel.count && !in_user && !has_user_state ? EP_STACK_COMPLETE
								 : EP_STACK_BROKEN;
}

/* A branch record does not say whose address it holds, so try both. */
static uint32_t branch_frame(struct ep_stack_builder *builder, uint64_t address)
{
	struct ep_code_place place;
	bool in_user = ep_frames_find_code(builder->frames, address, false, &place);
	return ep_frames_at(builder->frames, in_user ? EP_MODE_USER : EP_MODE_KERNEL, address,
			    false);
}

static void queue_stack(struct ep_stack_builder *builder, const struct ep_sample *sample,
			struct ep_words deferred)
{
	builder->list.count = builder->unwound_count = 0;
	push(builder, mode_of(sample), sample->ip, false);
	enum ep_stack_state state = push_callers(builder, sample, deferred);
	const ep_u32_vec *list = &builder->list;
	if (sample->interp.size) {
		struct ep_native_stack native = {
			list, builder->unwound_count == list->count ? builder->unwound : NULL, state
		};
		state = ep_merge_interp_frames(builder->frames, builder->catalog, native,
					       sample->interp, &builder->merged);
		list = &builder->merged;
	}
	ep_frames_queue_stack(builder->frames, state, list->items, list->count);
}

struct ep_chain_key ep_stack_key(struct ep_stack_builder *builder, const struct ep_sample *sample)
{
	uint64_t setting[] = { ep_frames_version(builder->frames, EP_MODE_USER),
			       ep_frames_version(builder->frames, EP_MODE_KERNEL), sample->ip,
			       ep_map_key(sample->evsel->index, ep_sample_cpumode(sample)) };
	XXH128_hash_t hash =
		XXH3_128bits_withSeed(sample->callchain.data, 8 * sample->callchain.count,
				      XXH3_64bits(setting, sizeof(setting)));
	if (!builder->known_chains)
		builder->known_chains =
			ep_alloc_zeroed(KNOWN_CHAINS, sizeof(*builder->known_chains));
	struct ep_known_chain *place = &builder->known_chains[(hash.high64 >> 32) % KNOWN_CHAINS];
	ep_prefetch(place);
	return (struct ep_chain_key){ hash.low64, (uint32_t)hash.high64, place };
}

uint32_t ep_stack_recall(const struct ep_chain_key *key)
{
	return key->place->key == key->key && key->place->check == key->check ? key->place->node
									      : 0;
}

void ep_stack_queue(struct ep_stack_builder *builder, const struct ep_sample *sample,
		    struct ep_chain_key *key)
{
	queue_stack(builder, sample, (struct ep_words){ 0 });
	if (ep_frames_time_mattered(builder->frames))
		key->place = NULL;
}

uint32_t ep_stack_learn(struct ep_stack_builder *builder, const struct ep_chain_key *key)
{
	uint32_t node = ep_frames_take_stack(builder->frames);
	if (key->place)
		*key->place = (struct ep_known_chain){ key->key, key->check, node };
	return node;
}

void ep_stack_build(struct ep_stack_builder *builder, struct ep_sample *sample,
		    struct ep_words deferred)
{
	bool only_chain = sample->callchain.count && !(sample->fields & EP_BEYOND_CALLCHAIN) &&
			  !deferred.count && !sample->interp.size;
	if (only_chain) {
		struct ep_chain_key key = ep_stack_key(builder, sample);
		sample->stack = ep_stack_recall(&key);
		if (!sample->stack) {
			ep_stack_queue(builder, sample, &key);
			sample->stack = ep_stack_learn(builder, &key);
		}
	} else {
		queue_stack(builder, sample, deferred);
		sample->stack = ep_frames_take_stack(builder->frames);
	}

	builder->branch_frames.count = 0;
	for (size_t i = 0; i < sample->branches.count; i += EP_WORDS_PER_BRANCH) {
		ep_vec_push(&builder->branch_frames,
			    branch_frame(builder, ep_word(sample->branches, i)));
		ep_vec_push(&builder->branch_frames,
			    branch_frame(builder, ep_word(sample->branches, i + 1)));
	}
	sample->branch_frames = builder->branch_frames.items;
}

void ep_stack_builder_free(struct ep_stack_builder *builder)
{
	ep_vec_free(&builder->list);
	ep_vec_free(&builder->merged);
	ep_vec_free(&builder->branch_frames);
	ep_vec_free(&builder->starts_threads);
	ep_vec_free(&builder->skips_callers);
	free(builder->unwound);
	free(builder->known_chains);
	builder->known_chains = NULL;
	for (size_t i = 0; builder->recent_stacks && i < RECENT_THREADS; i++) {
		ep_vec_free(&builder->recent_stacks[i].memo.frames);
		ep_vec_free(&builder->recent_stacks[i].frames);
	}
	free(builder->recent_stacks);
	builder->recent_stacks = NULL;
	builder->unwound = NULL;
}
