/* What a profile's sums cannot tell of the heap: its size over time, beside the resident size, and
 * how long each site's blocks live. */
#pragma once
#include "lib/profile/heap_replay.h"

#define EP_HEAP_STEPS 600
#define EP_SITE_STEPS 60
#define EP_SHORT_LIFE_NS 1000000

/* The highest values within one step of time, summed over the processes. */
struct ep_heap_step {
	struct ep_heap_level heap;
	uint64_t resident, anonymous;
};

/* A line of the program's own that allocates. Its texts are numbers in `strings`. */
struct ep_heap_site {
	uint32_t function, place;
	double blocks, bytes;		  /* Allocated. */
	double brief_blocks, brief_bytes; /* Of those, freed within EP_SHORT_LIFE_NS. */
	uint64_t samples;
	int64_t changes[EP_SITE_STEPS];
};

/* Zero is empty. */
struct ep_heap {
	struct ep_pool strings;
	EP_VEC(struct ep_heap_site) sites;
	EP_VEC(struct ep_heap_step) steps; /* Empty for a sum of recordings. */
	uint64_t first, step_ns;	   /* From the recording's start. */
	ep_u32_vec unseen;		   /* Remarks on memory that is not seen. */
	double blocks, bytes;		   /* Allocated by all the sites. */
	bool has_event, has_lost_frees;

	uint64_t origin, last; /* The recording's start, and the end of the steps. */
	struct ep_heap_step now;
	uint64_t since;
	struct ep_map resident, anonymous; /* By pid. */
	struct ep_map site_numbers;	   /* By function and place. */
	struct ep_map sites_of_nodes;	   /* In the file at hand. */
	ep_stack_entries entries;
};

/* The recording has its span. */
void ep_heap_begin_file(struct ep_heap *heap, const struct ep_recording *recording, bool is_alone);
/* Takes allocations and changes, and ignores other samples. */
void ep_heap_add_sample(struct ep_heap *heap, const struct ep_catalog *catalog,
			const struct ep_sample *sample);
void ep_heap_add_record(struct ep_heap *heap, const struct ep_evlist *evlist,
			const struct ep_record *record);
void ep_heap_finish(struct ep_heap *heap);
void ep_heap_free(struct ep_heap *heap);

/* Appends "app.c:12", or the object's name if the line is unknown. */
void ep_entry_show_place(ep_buffer *out, const struct ep_catalog *catalog,
			 const struct ep_stack_entry *entry);

/* Whether its blocks are a good part of all, and nearly all die at once. */
bool ep_heap_site_is_brief(const struct ep_heap *heap, const struct ep_heap_site *site);

struct ep_growth {
	double bytes_per_second;
	uint64_t bytes; /* At its highest. */
};

/* Whether its live bytes kept rising, at a steady pace, until near the end. */
bool ep_heap_site_grows(const struct ep_heap *heap, const struct ep_heap_site *site,
			struct ep_growth *growth);
/* The highest values of these steps. */
struct ep_heap_step ep_heap_highest(const struct ep_heap *heap, size_t from, size_t to);
