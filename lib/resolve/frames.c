#include "lib/resolve/frames.h"

#define CALLER_BITS 13
#define LIKELY_NEW_NODES 4

/* A recent return address. Nearly every entry of every callchain is one. */
struct caller {
	uint64_t version, address;
	uint32_t frame; /* 0 in an unused entry. */
};

/* What is known of an address inside an object; 0 until it is asked for. It is a map's value, so
 * that unwinding a frame and naming it miss the cache only once. */
struct __attribute__((may_alias)) known_code {
	uint32_t frame, rule;
};

/* Stands for a list of frames. 96 salted bits of it are compared, so the odds that any two of the
 * most stacks that a catalog can hold are taken for one are below 1 in 10^12. */
struct fingerprint {
	uint64_t key, check;
};

/* One frame of a stack that waits to be found, or the root that ends it. */
struct queued {
	struct fingerprint print; /* Of the stack from here outwards. */
	uint32_t frame;		  /* In the root, the stack's state. */
	uint32_t length;	  /* In the first: how many frames the stack has. */
};

struct known_object {
	struct ep_dso *dso;
	uint32_t number;       /* In the catalog; 0 until it has a frame. */
	struct ep_map code[2]; /* By is_return, then by address. */
};

struct ep_frames {
	struct ep_catalog *catalog;
	const struct ep_machine *machine;
	const struct ep_space *space;
	uint64_t time;
	bool time_mattered;
	struct ep_namer namer;
	EP_VEC(struct known_object) objects; /* Nothing mapped, then by the dso's serial. */
	EP_VEC(struct ep_dso *) dsos;	     /* By the catalog's number. */
	struct ep_map nodes;		     /* By fingerprint. */
	struct fingerprint salt;
	EP_VEC(struct queued) queue;
	size_t queue_start;
	ep_u32_vec unfinished; /* Frames. */
	struct caller callers[1 << CALLER_BITS];
};

struct ep_frames *ep_frames_new(struct ep_catalog *catalog, const struct ep_machine *machine)
{
	struct ep_frames *frames = ep_new(struct ep_frames);
	frames->catalog = frames->namer.catalog = catalog;
	frames->machine = machine;
	frames->salt =
		(struct fingerprint){ (uintptr_t)frames * 0x9e3779b97f4a7c15u, (uintptr_t)catalog };
	return frames;
}

void ep_frames_free(struct ep_frames *frames)
{
	if (!frames)
		return;
	ep_vec_for(object, &frames->objects) {
		ep_map_free(&object->code[0]);
		ep_map_free(&object->code[1]);
	}
	ep_namer_free(&frames->namer);
	ep_vec_free(&frames->objects);
	ep_vec_free(&frames->dsos);
	ep_map_free(&frames->nodes);
	ep_vec_free(&frames->queue);
	ep_vec_free(&frames->unfinished);
	free(frames);
}

void ep_frames_enter(struct ep_frames *frames, const struct ep_space *space, uint64_t time)
{
	frames->space = space;
	frames->time = time;
	frames->time_mattered = false;
}

/* Versions are unique across all spaces, and 0 is an empty one. */
uint64_t ep_frames_version(const struct ep_frames *frames, enum ep_code_mode mode)
{
	return mode == EP_MODE_USER	? frames->space->version
	       : mode == EP_MODE_KERNEL ? frames->machine->modules.version
					: 0;
}

bool ep_frames_time_mattered(const struct ep_frames *frames)
{
	return frames->time_mattered;
}

/* With no dso if nothing is mapped. A call can be a function's last instruction, so a return
 * address is looked up inside the call. */
static struct ep_code_place locate(struct ep_frames *frames, enum ep_code_mode mode,
				   uint64_t address, bool is_return)
{
	address -= is_return;
	const struct ep_mapping *mapping = NULL;
	if (mode == EP_MODE_USER)
		mapping = ep_space_find(frames->space, address);
	else if (mode == EP_MODE_KERNEL)
		mapping = ep_machine_find_kernel(frames->machine, address);
	if (!mapping || !mapping->dso)
		return (struct ep_code_place){ NULL, address };
	frames->time_mattered |= ep_dso_info(mapping->dso)->kind == EP_OBJECT_JIT;
	uint64_t file_offset = address - mapping->start + mapping->offset;
	return (struct ep_code_place){ mapping->dso, ep_dso_address(mapping->dso, address,
								    file_offset, frames->time) };
}

static struct known_object *object_of(struct ep_frames *frames, struct ep_dso *dso)
{
	struct known_object *object =
		ep_vec_at(&frames->objects, dso ? ep_dso_info(dso)->serial + 1 : 0);
	object->dso = dso;
	return object;
}

static struct known_code *code_in(struct known_object *object, uint64_t address, bool is_return)
{
	return (struct known_code *)ep_map_at(&object->code[is_return], address);
}

uint32_t *ep_frames_find_code(void *frames, uint64_t address, bool is_return,
			      struct ep_code_place *place)
{
	*place = locate(frames, EP_MODE_USER, address, is_return);
	return place->dso ? &code_in(object_of(frames, place->dso), place->address, is_return)->rule
			  : NULL;
}

static void update_problem(struct ep_frames *frames, const struct known_object *object)
{
	if (!object->dso || !object->number)
		return;
	const struct ep_dso_info *info = ep_dso_info(object->dso);
	struct ep_object *stored = &frames->catalog->objects.items[object->number];
	stored->flags = info->flags;
	stored->problem = ep_pool_add_string(&frames->catalog->strings, info->problem);
}

static uint32_t add_frame(struct ep_frames *frames, struct known_object *object, uint64_t address,
			  bool is_return)
{
	static const struct ep_dso_info unmapped = { .path = "[unknown]", .name = "[unknown]" };
	struct ep_catalog *catalog = frames->catalog;
	bool is_first = !object->number;
	if (is_first) {
		object->number = ep_catalog_add_object(
			catalog, object->dso ? ep_dso_info(object->dso) : &unmapped);
		*ep_vec_at(&frames->dsos, object->number) = object->dso;
	}
	uint32_t function = ep_namer_function(&frames->namer, object->number, object->dso, address);
	if (is_first) /* Its symbols have only now been read. */
		update_problem(frames, object);
	ep_vec_push(&catalog->frames,
		    { .address = address, .function = function, .is_return = is_return });
	return *ep_vec_push(&frames->unfinished, (uint32_t)catalog->frames.count - 1);
}

uint32_t ep_frames_at(struct ep_frames *frames, enum ep_code_mode mode, uint64_t address,
		      bool is_return)
{
	struct ep_code_place place = locate(frames, mode, address, is_return);
	struct known_object *object = object_of(frames, place.dso);
	struct known_code *known = code_in(object, place.address, is_return);
	if (!known->frame)
		known->frame = add_frame(frames, object, place.address, is_return);
	return known->frame;
}

void ep_frames_append_callers(struct ep_frames *frames, enum ep_code_mode mode,
			      struct ep_words returns, ep_u32_vec *list)
{
	uint64_t version = ep_frames_version(frames, mode);
	ep_vec_reserve(list, list->count + returns.count);
	uint32_t *found = list->items + list->count;
	list->count += returns.count;
	for (size_t i = 0; i < returns.count; i++) {
		uint64_t address = ep_word(returns, i);
		struct caller *caller =
			&frames->callers[(address + (version << 20)) * 0x9e3779b97f4a7c15u >>
					 (64 - CALLER_BITS)];
		if (caller->address == address && caller->version == version && caller->frame) {
			found[i] = caller->frame;
			continue;
		}
		found[i] = ep_frames_at(frames, mode, address, true);
		if (ep_frame_object(frames->catalog, &frames->catalog->frames.items[found[i]])
			    ->kind != EP_OBJECT_JIT)
			*caller = (struct caller){ version, address, found[i] };
	}
}

uint32_t ep_frames_for_interp(struct ep_frames *frames, const char *runtime,
			      const struct ep_interp_frame *frame)
{
	return ep_namer_interp_frame(&frames->namer, runtime, frame);
}

static struct fingerprint extend(struct fingerprint print, uint32_t frame)
{
	__uint128_t product = (__uint128_t)(print.key ^ frame) * 0xa0761d6478bd642fu;
	print.key = (uint64_t)(product >> 64) ^ (uint64_t)product;
	print.check = (print.check ^ print.check >> 32 ^ frame) * 0xe7037ed1a0b428dbu + 1;
	return print;
}

/* The slot for a stack. Its value is the fingerprint's check above the node, or 0. */
static uint64_t *find_node(struct ep_frames *frames, struct fingerprint print)
{
	for (;; print.key++) {
		uint64_t *slot = ep_map_at(&frames->nodes, print.key);
		if (!*slot || *slot >> 32 == print.check >> 32)
			return slot;
	}
}

/* Walking down from the root would miss the cache at every level. Fingerprints let the search start
 * at the leaf, where it ends at once for a known stack and soon for a new one. */
void ep_frames_queue_stack(struct ep_frames *frames, enum ep_stack_state state,
			   const uint32_t *list, size_t count)
{
	ep_vec_reserve(&frames->queue, frames->queue.count + count + 1);
	struct queued *queued = frames->queue.items + frames->queue.count;
	frames->queue.count += count + 1;
	struct fingerprint print = extend(frames->salt, state);
	queued[count] = (struct queued){ .frame = state };
	for (size_t i = count; i--;) {
		print = extend(print, list[i]);
		queued[i] = (struct queued){ print, list[i] };
	}
	queued->length = (uint32_t)count;
	for (size_t i = 0; i < count && i < LIKELY_NEW_NODES; i++)
		ep_map_prefetch(&frames->nodes, queued[i].print.key);
}

uint32_t ep_frames_take_stack(struct ep_frames *frames)
{
	const struct queued *queued = frames->queue.items + frames->queue_start;
	size_t count = queued->length, unknown = 0;
	uint32_t state = queued[count].frame, node = state;
	for (; unknown < count; unknown++) {
		uint64_t known = *find_node(frames, queued[unknown].print);
		if (known) {
			node = (uint32_t)known;
			break;
		}
	}
	while (unknown--) {
		struct fingerprint print = queued[unknown].print;
		node = ep_catalog_push_node(frames->catalog,
					    (struct ep_node){ node, queued[unknown].frame, state });
		*find_node(frames, print) = ep_map_key(print.check >> 32, node);
	}
	frames->queue_start += count + 1;
	if (frames->queue_start == frames->queue.count)
		frames->queue_start = frames->queue.count = 0;
	return node;
}

struct ep_dso *ep_frames_dso(const struct ep_frames *frames, uint32_t object)
{
	return object < frames->dsos.count ? frames->dsos.items[object] : NULL;
}

static struct ep_dso *dso_of(const void *frames, uint32_t object)
{
	return ep_frames_dso(frames, object);
}

/* A runtime may write its perf map long after the code ran, even at exit. */
static void name_late(struct ep_frames *frames)
{
	enum {
		UNASKED,
		UNCHANGED,
		GREW
	};
	struct ep_catalog *catalog = frames->catalog;
	struct ep_map refreshed = { 0 };
	ep_vec_for(number, &frames->unfinished) {
		struct ep_frame *frame = &catalog->frames.items[*number];
		uint32_t object = ep_frame_function(catalog, frame)->object;
		struct ep_dso *dso = ep_frames_dso(frames, object);
		bool named = ep_frame_function(catalog, frame)->name;
		bool is_jit = dso && ep_dso_info(dso)->kind == EP_OBJECT_JIT;
		if (!dso || (named && !is_jit)) /* A JIT object also reports damage now. */
			continue;
		uint64_t *state = ep_map_at(&refreshed, object);
		if (*state == UNASKED)
			*state = ep_dso_refresh(dso) ? GREW : UNCHANGED;
		/* Another frame's lookup may have made it read on, too. */
		if (!named && (*state == GREW || is_jit))
			frame->function =
				ep_namer_function(&frames->namer, object, dso, frame->address);
	}
	ep_map_free(&refreshed);
}

void ep_frames_finish(struct ep_frames *frames, bool with_lines, struct ep_progress *progress)
{
	if (!frames->unfinished.count)
		return;
	name_late(frames);
	if (with_lines)
		ep_namer_add_lines(&frames->namer, &frames->unfinished, dso_of, frames, progress);
	frames->unfinished.count = 0;
	ep_vec_for(object, &frames->objects)
		update_problem(frames, object);
}

size_t ep_frames_bytes(const struct ep_frames *frames)
{
	size_t frame_maps = frames->catalog->frames.count * 2 * sizeof(struct ep_map_slot);
	return ep_catalog_bytes(frames->catalog) + ep_namer_bytes(&frames->namer) + frame_maps +
	       ep_map_peak_bytes(&frames->nodes) + ep_vec_bytes(&frames->unfinished);
}
