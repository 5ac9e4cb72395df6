/* Runs stages of the store on made-up records, and describes what comes out of the last. */
#pragma once
#include "record/store/stages/stages.h"

/* Change what the context points to, then add stages. */
struct ep_stage_rig {
	struct ep_stage sink;
	struct ep_stage *first;
	struct ep_store_context context;
	struct ep_store_options options;
	struct ep_sampling_options sampling;
	struct ep_target target; /* A command. */
	struct ep_evlist evlist; /* cpu-clock, off-cpu and switches, with the IDs 1 to 3. */
	struct ep_map_requests map_requests;
	struct ep_notes notes;
	struct ep_catalog catalog;
	struct ep_dsos *dsos;
	struct ep_resolver *resolver;
	ep_buffer records; /* Made, and not yet sent. */
	ep_buffer seen;
};

struct ep_stage_rig *ep_stage_rig_new(void);
void ep_stage_rig_free(struct ep_stage_rig *rig);
void ep_stage_rig_add(struct ep_stage_rig *rig, struct ep_stage *stage);

/* These append to rig->records. Each thread is a process of its own. */
struct ep_record_builder ep_stage_rig_at(struct ep_stage_rig *rig, uint32_t tid, uint64_t time);
void ep_stage_rig_sample(struct ep_stage_rig *rig, uint64_t id, uint32_t tid, uint64_t time,
			 uint64_t ip);
void ep_stage_rig_map(struct ep_stage_rig *rig, uint32_t tid, uint64_t time, uint64_t start,
		      const char *path);

/* Each sends, and returns what came out: a word for each record
 * ("TYPE@TIME"), interval ("TID@IP:DURATION"), sample ("EVENT@TIME:OBJECT") and for the control
 * messages that concern the writer. The first sends rig->records one by one. */
const char *ep_stage_rig_send_records(struct ep_stage_rig *rig);
const char *ep_stage_rig_send(struct ep_stage_rig *rig, struct ep_stage_message message);
