#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "record/store/stages/stages.h"

#define MAX_EMBEDDED_FUNCTION EP_MIB
#define MAX_EMBEDDED_SOURCE (16 * EP_MIB)
#define MAX_EMBEDDED_TOTAL (64 * EP_MIB) /* Of each kind. */

struct embedding {
	struct ep_stage stage;
	struct ep_catalog *catalog;
	const struct ep_resolver *resolver;
};

/* Things that are noted together, by their number and the first of them. */
struct totals {
	size_t count;
	const char *first;
};

static void add_to(struct totals *totals, const char *name)
{
	if (!totals->count++)
		totals->first = name;
}

static void note_totals(struct ep_notes *notes, const struct totals *totals, const char *what)
{
	if (totals->count == 1)
		ep_note(notes, "%s: %s", what, totals->first);
	else if (totals->count)
		ep_note(notes, "%s: %s and %zu more", what, totals->first, totals->count - 1);
}

static void embed_code(struct ep_catalog *catalog, const struct ep_resolver *resolver,
		       struct ep_notes *notes)
{
	struct totals too_large = { 0 };
	size_t room = MAX_EMBEDDED_TOTAL;
	ep_vec_for(function, &catalog->functions) {
		struct ep_dso *dso = ep_resolver_dso(resolver, function->object);
		if (!dso || !function->size || ep_dso_info(dso)->kind == EP_OBJECT_JIT)
			continue;
		if (function->size > EP_MIN(room, MAX_EMBEDDED_FUNCTION)) {
			add_to(&too_large, ep_catalog_string(catalog, function->label));
			continue;
		}
		struct ep_bytes code = ep_dso_code(dso, function->start, function->size);
		if (code.size)
			ep_catalog_attach(catalog,
					  (struct ep_attachment){ .kind = EP_ATTACHED_CODE,
								  .object = function->object,
								  .address = function->start,
								  .bytes = code });
		room -= code.size;
	}
	note_totals(notes, &too_large, "code left out, as it is past the limits on size");
}

struct source_search {
	struct ep_catalog *catalog;
	size_t room;
	struct totals missing, too_large, withheld, changed;
};

/* A binary can name any path as its source. So that another's program cannot make root put a secret
 * in the file, a source must be readable by all, or belong to whoever owns the binary.
 * Without a binary, it may belong to a recorder that is not root. */
static bool may_embed(const struct stat *source, const struct stat *binary)
{
	if (source->st_mode & S_IROTH)
		return true;
	return binary ? source->st_uid == binary->st_uid : geteuid() && source->st_uid == geteuid();
}

static void attach_text(struct source_search *search, uint32_t file, int fd, size_t size)
{
	EP_AUTO_FREE uint8_t *text = ep_alloc(size);
	if (ep_pread_full(fd, text, size, 0) != (ssize_t)size) {
		add_to(&search->missing, ep_catalog_string(search->catalog, file));
		return;
	}
	ep_catalog_attach_source(search->catalog, file, (struct ep_bytes){ text, size });
	search->room -= size;
}

static void add_source(struct source_search *search, uint32_t file, const struct ep_object *object)
{
	const char *path = ep_catalog_string(search->catalog, file);
	EP_AUTO_CLOSE int fd = ep_open_regular(AT_FDCWD, path, 0);
	struct stat source, binary;
	/* The path of interpreted code comes from the process, so its owner proves nothing. */
	bool has_binary = object->kind != EP_OBJECT_INTERPRETED &&
			  lstat(ep_catalog_string(search->catalog, object->path), &binary) == 0;
	if (fd < 0 || fstat(fd, &source) < 0) {
		add_to(&search->missing, path);
	} else if (!may_embed(&source, has_binary ? &binary : NULL)) {
		add_to(&search->withheld, path);
	} else if ((uint64_t)source.st_size > EP_MIN(search->room, MAX_EMBEDDED_SOURCE)) {
		add_to(&search->too_large, path);
	} else {
		if (has_binary && source.st_mtime > binary.st_mtime)
			add_to(&search->changed, path);
		attach_text(search, file, fd, (size_t)source.st_size);
	}
}

static void embed_source(struct ep_catalog *catalog, struct ep_notes *notes)
{
	struct source_search search = { .catalog = catalog, .room = MAX_EMBEDDED_TOTAL };
	EP_CLEANUP(ep_map_free) struct ep_map seen = { 0 };
	ep_vec_for(frame, &catalog->frames) {
		for (uint32_t at = frame->location; at; at = catalog->locations.items[at].caller) {
			uint32_t file = catalog->locations.items[at].file;
			if (file && !(*ep_map_at(&seen, file))++)
				add_source(&search, file, ep_frame_object(catalog, frame));
		}
	}
	note_totals(notes, &search.missing, "source left out, as it cannot be read");
	note_totals(notes, &search.withheld,
		    "source left out, as it is private to someone other than the binary's owner");
	note_totals(notes, &search.too_large, "source left out, as it is past the limits on size");
	note_totals(notes, &search.changed,
		    "source that is newer than its binary, and may not match");
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	const struct embedding *embedding = (struct embedding *)stage;
	const struct ep_store_context *context = stage->context;
	if (message->kind == EP_STAGE_NAME_FRAMES && context->options->embed_code)
		embed_code(embedding->catalog, embedding->resolver, context->notes);
	if (message->kind == EP_STAGE_NAME_FRAMES && context->options->embed_source)
		embed_source(embedding->catalog, context->notes);
	ep_stage_pass(stage, message);
}

struct ep_stage *ep_embed_stage_new(const struct ep_store_context *context,
				    struct ep_catalog *catalog, struct ep_resolver *resolver)
{
	if (!context->options->embed_code && !context->options->embed_source)
		return NULL;
	struct embedding *embedding = ep_new(struct embedding);
	*embedding = (struct embedding){ { take, NULL, context }, catalog, resolver };
	return &embedding->stage;
}
