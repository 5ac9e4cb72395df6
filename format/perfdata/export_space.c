#include "format/perfdata/export_space.h"

#include <sys/mman.h>

#include "format/perfdata/export_header.h"

/* Above every 32-bit process, and far below where 64-bit kernels put programs and libraries. */
#define FIRST_RANGE (UINT64_C(1) << 44)
#define RANGE_SIZE (UINT64_C(1) << 34)
#define PAGE_SIZE UINT64_C(4096)
#define JIT_CHUNK_BITS 20
#define JIT_KEY (UINT64_C(1) << 63)

/* File offsets. Readers tell a mapping's segment by them, so they should be those of the code. */
struct ep_perf_extent {
	uint64_t start, end;
};

struct ep_perf_placement {
	bool announced;
	uint64_t range; /* Where file offset 0 lies. */
	struct ep_perf_extent extent;
	uint64_t version; /* Rises when the extent grows. */
};

static void extend(struct ep_perf_extent *extent, struct ep_perf_extent more)
{
	extent->start = extent->end ? EP_MIN(extent->start, more.start) : more.start;
	extent->end = EP_MAX(extent->end, more.end);
}

static struct ep_perf_extent *extent_of(struct ep_perf_space *space, const char *path)
{
	return ep_vec_at(&space->extents, ep_pool_add_string(&space->paths, path));
}

void ep_perf_space_note_mapping(struct ep_perf_space *space, const struct ep_mmap_record *mapping)
{
	uint64_t end = ep_add_saturating(mapping->offset, mapping->length);
	*ep_vec_at(&space->biases, ep_pool_add_string(&space->paths, mapping->path)) =
		mapping->start - mapping->offset;
	if (end <= RANGE_SIZE)
		extend(extent_of(space, mapping->path),
		       (struct ep_perf_extent){ mapping->offset, end });
}

static uint64_t *mapped_version(struct ep_perf_space *space, uint64_t key)
{
	uint32_t pid = space->records->trailer.pid;
	struct ep_map *mapped = ep_map_get_pointer(&space->processes, pid);
	if (!mapped) {
		mapped = ep_new(struct ep_map);
		ep_map_set_pointer(&space->processes, pid, mapped);
	}
	return ep_map_at(mapped, key);
}

static struct ep_bytes build_id_of(const struct ep_object *object)
{
	size_t size = object->id.kind == EP_ID_BUILD ? object->id.size : 0;
	return (struct ep_bytes){ object->id.bytes, EP_MIN(size, EP_MAX_BUILD_ID_SIZE) };
}

static void put_mapping(const struct ep_perf_space *space, struct ep_mmap_record mapping,
			struct ep_bytes build_id)
{
	mapping.pid = space->records->trailer.pid;
	mapping.tid = space->records->trailer.tid;
	mapping.executable = true;
	mapping.protection = PROT_READ | PROT_EXEC;
	mapping.flags = MAP_PRIVATE;
	mapping.build_id_size = (uint8_t)build_id.size;
	memcpy(mapping.build_id, build_id.data, build_id.size);
	ep_build_mmap2(space->records, &mapping);
}

static uint64_t place_jit_code(struct ep_perf_space *space, const struct ep_object *object,
			       uint64_t address)
{
	uint64_t chunk = address >> JIT_CHUNK_BITS, start = chunk << JIT_CHUNK_BITS;
	uint64_t *mapped = mapped_version(space, JIT_KEY | chunk);
	if (!*mapped)
		put_mapping(space,
			    (struct ep_mmap_record){ .start = start,
						     .length = UINT64_C(1) << JIT_CHUNK_BITS,
						     .offset = start,
						     .path = "//anon" },
			    build_id_of(object));
	*mapped = 1;
	return address;
}

/* A program that is not position-independent stays where it was linked: readers count on that. */
static uint64_t choose_range(struct ep_perf_space *space, const struct ep_object *object,
			     const char *path)
{
	uint64_t bias = *ep_vec_at(&space->biases, ep_pool_add_string(&space->paths, path));
	bool is_fixed = bias && bias == object->base && bias < FIRST_RANGE - RANGE_SIZE;
	return is_fixed ? bias : FIRST_RANGE + RANGE_SIZE * space->ranges_used++;
}

static void cover(struct ep_perf_space *space, struct ep_perf_placement *placement,
		  const char *path, uint64_t offset)
{
	struct ep_perf_extent code = *extent_of(space, path);
	if (offset < code.start || offset >= code.end)
		code = (struct ep_perf_extent){ 0, (offset | (PAGE_SIZE - 1)) * 2 + 2 };
	code.end = EP_MIN(code.end, RANGE_SIZE);
	extend(&placement->extent, code);
	placement->version++;
}

static uint64_t place_file_code(struct ep_perf_space *space, uint32_t number, uint64_t address)
{
	const struct ep_object *object = &space->catalog->objects.items[number];
	struct ep_perf_placement *placement = &space->placements.items[number];
	const struct ep_perf_extent *extent = &placement->extent;
	const char *path = ep_catalog_string(space->catalog, object->path);
	uint64_t offset = address - object->base;
	if (offset >= RANGE_SIZE)
		return 0;
	if (!placement->range)
		placement->range = choose_range(space, object, path);
	if (offset < extent->start || offset >= extent->end)
		cover(space, placement, path, offset);
	uint64_t *mapped = mapped_version(space, number);
	if (*mapped != placement->version)
		put_mapping(space,
			    (struct ep_mmap_record){ .start = placement->range + extent->start,
						     .length = extent->end - extent->start,
						     .offset = extent->start,
						     .path = path },
			    build_id_of(object));
	*mapped = placement->version;
	return placement->range + offset;
}

static void map_once(const struct ep_perf_space *space, const struct ep_object *object)
{
	const char *path = object->kind == EP_OBJECT_KERNEL
				   ? EP_PERF_KERNEL_NAME
				   : ep_catalog_string(space->catalog, object->path);
	if (build_id_of(object).size)
		ep_perf_put_build_id(space->build_ids, path, ep_object_is_kernel(object->kind),
				     build_id_of(object));
}

uint64_t ep_perf_space_address(struct ep_perf_space *space, const struct ep_frame *frame)
{
	uint32_t number = ep_frame_function(space->catalog, frame)->object;
	const struct ep_object *object = &space->catalog->objects.items[number];
	struct ep_perf_placement *placement = ep_vec_at(&space->placements, number);
	if (!placement->announced)
		map_once(space, object);
	placement->announced = true;
	switch (object->kind) {
	case EP_OBJECT_FILE:
	case EP_OBJECT_VDSO:
		return place_file_code(space, number, frame->address);
	case EP_OBJECT_JIT:
		return place_jit_code(space, object, ep_jit_sampled_address(frame->address));
	case EP_OBJECT_MODULE:
		return object->base + frame->address;
	default:
		return frame->address;
	}
}

static void free_mapped(struct ep_map *mapped)
{
	if (mapped)
		ep_map_free(mapped);
	free(mapped);
}

void ep_perf_space_reset_process(struct ep_perf_space *space, uint32_t pid)
{
	free_mapped(ep_map_get_pointer(&space->processes, pid));
	ep_map_remove(&space->processes, pid);
}

void ep_perf_space_free(struct ep_perf_space *space)
{
	size_t position = 0;
	for (struct ep_map_slot entry; ep_map_next(&space->processes, &position, &entry);)
		free_mapped((struct ep_map *)(uintptr_t)entry.value);
	ep_map_free(&space->processes);
	ep_vec_free(&space->placements);
	ep_pool_free(&space->paths);
	ep_vec_free(&space->extents);
	ep_vec_free(&space->biases);
}
